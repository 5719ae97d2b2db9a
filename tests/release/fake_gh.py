"""A stand-in for `gh`. It keeps GitHub in the JSON file that FAKE_GITHUB names, and refuses what gh would refuse."""

import json
import os
import sys
from pathlib import Path

FLAGS = {
    "auth status": {"hostname"},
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


def create(pulls, flags):
    owner, _, branch = flags["head"].partition(":")
    number = 900 + len(pulls)
    url = f"https://github.com/{flags['repo']}/pull/{number}"
    body = sys.stdin.buffer.read().decode()
    text = {"title": flags["title"], "body": body, "labels": []}
    place = {"baseRefName": flags["base"], "headRefName": branch, "headRepositoryOwner": {"login": owner}}
    pulls.append({"number": number, "url": url, "state": "OPEN", **text, **place})
    print(url)


def serve(github, args):
    command = " ".join(args[:2])
    flags = dict(arg[2:].split("=", 1) for arg in args if arg.startswith("--"))
    fields = flags["json"].split(",") if "json" in flags else []
    if unknown := (set(flags) - FLAGS[command]) | (set(fields) - FIELDS):
        sys.exit(f"unknown flag or field: {unknown}")
    if command in github["broken"]:
        sys.exit("error connecting to GitHub")
    pulls = github["pulls"]
    if command == "pr create":
        create(pulls, flags)
    elif command == "pr list":
        print(json.dumps([{field: pull[field] for field in fields} for pull in pulls if matches(pull, flags)]))
    elif command != "auth status":
        pull = next((pull for pull in pulls if args[2] in (str(pull["number"]), pull["url"])), None)
        if not pull:
            sys.exit(f"Could not resolve to a PullRequest with the number of {args[2]}.")
        if command == "pr edit":
            pull["labels"] += [{"name": name} for name in flags["add-label"].split(",")]
        else:
            print(json.dumps({field: pull[field] for field in fields}))
    return command in ("pr create", "pr edit")


if __name__ == "__main__":
    path = Path(os.environ["FAKE_GITHUB"])
    state = json.loads(path.read_text())
    if serve(state, sys.argv[1:]):
        path.write_text(json.dumps(state))
