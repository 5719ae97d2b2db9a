"""A stand-in for `gh`. It keeps GitHub in the JSON file that FAKE_GITHUB names, and refuses what gh would refuse."""

import json
import os
import sys
from pathlib import Path

FLAGS = {
    "api": {"hostname", "input", "jq"},
    "issue view": {"repo", "json", "jq"},
    "pr comment": {"body-file"},
    "pr view": {"repo", "json"},
    "pr list": {"repo", "json", "state", "head", "base", "label", "search", "limit"},
    "pr create": {"repo", "head", "base", "title", "body-file"},
    "pr edit": {"repo", "add-label"},
}
FIELDS = {
    "baseRefName",
    "body",
    "commits",
    "headRepositoryOwner",
    "labels",
    "mergeCommit",
    "number",
    "state",
    "title",
    "url",
}


def matches(pull, flags):
    return (
        flags.get("state", "open") in ("all", pull["state"].lower())
        and flags.get("head") in (None, pull.get("headRefName"))
        and flags.get("base") in (None, pull["baseRefName"])
        and ("label" not in flags or {"name": flags["label"]} in pull["labels"])
    )


def create(github, repo, pull):
    owner, _, branch = pull["head"].rpartition(":")
    if owner in github.get("organizations", []) and "head_repo" not in pull:
        sys.exit("GraphQL: Head sha can't be blank, Head ref must be a branch (createPullRequest)")
    number = 900 + len(github["pulls"])
    url = f"https://github.com/{repo}/pull/{number}"
    owner = {"login": owner or repo.partition("/")[0]}
    place = {"baseRefName": pull["base"], "headRefName": branch, "headRepositoryOwner": owner}
    github["pulls"].append({"number": number, "url": url, "state": "OPEN", "labels": [], **pull, **place})
    print(url)


def serve(github, args):
    """Answers one call, and says whether it changed GitHub."""
    command = "api" if args[0] == "api" else " ".join(args[:2])
    flags = dict(arg[2:].split("=", 1) for arg in args if arg.startswith("--"))
    fields = flags["json"].split(",") if "json" in flags else []
    if unknown := (set(flags) - FLAGS[command]) | (set(fields) - FIELDS):
        sys.exit(f"unknown flag or field: {unknown}")
    if command in github["broken"]:
        sys.exit("error connecting to GitHub")
    pulls = github["pulls"]
    given = sys.stdin.buffer.read().decode() if flags.keys() & {"body-file", "input"} else None
    if command == "pr create":
        create(github, flags["repo"], {name: flags[name] for name in ("head", "base", "title")} | {"body": given})
    elif command == "api" and given:
        create(github, args[1].removeprefix("repos/").removesuffix("/pulls"), json.loads(given))
    elif command == "api":
        print("Organization" if args[1].removeprefix("users/") in github.get("organizations", []) else "User")
    elif command == "issue view":
        print(github["issues"][args[2]])
    elif command == "pr list":
        print(json.dumps([{field: pull[field] for field in fields} for pull in pulls if matches(pull, flags)]))
    else:
        pull = next((pull for pull in pulls if args[2] in (str(pull["number"]), pull["url"])), None)
        if not pull:
            sys.exit(f"Could not resolve to a PullRequest with the number of {args[2]}.")
        if command == "pr edit":
            pull["labels"] += [{"name": name} for name in flags["add-label"].split(",")]
        elif command == "pr comment":
            pull.setdefault("comments", []).append(given)
        else:
            print(json.dumps({field: pull[field] for field in fields}))
    return given is not None or command == "pr edit"


if __name__ == "__main__":
    path = Path(os.environ["FAKE_GITHUB"])
    state = json.loads(path.read_text())
    if serve(state, sys.argv[1:]):
        path.write_text(json.dumps(state))
