"""A project as a maintainer has it: a bare upstream, a bare fork, a clone of both, and GitHub."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

RELEASE = "release-1.0"
TARGET = f"upstream/{RELEASE}"
ZOE, BOT = "Zoë Author <zoe@example.com>", "Merge Bot <bot@example.com>"


def git(folder, *args, stdin=None, check=True, env=None):
    done = subprocess.run(
        ["git", *args], cwd=folder, input=stdin, capture_output=True, env=os.environ | (env or {}), timeout=120
    )
    assert not (check and done.returncode), done.stderr.decode()
    return done.stdout.decode(errors="replace").rstrip("\n")


def text(**changes):
    """Thirty numbered lines, with line 7 replaced by `l7="..."`."""
    return "".join(changes.get(f"l{number}", f"line {number}") + "\n" for number in range(1, 31))


def branch_for(*numbers, release=RELEASE):
    return f"automated-cherry-pick-of-{'-'.join(f'#{number}' for number in numbers)}-upstream-{release}"


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class World:
    def __init__(self, root):
        self.root = root
        self.upstream, self.fork, self.clone = root / "upstream.git", root / "fork.git", root / "clone"
        self.worktree = self.clone / ".git/tidegate-release/worktree"
        self.github = root / "github.json"
        self._clock = 1_700_000_000

    def create(self):
        for bare in (self.upstream, self.fork):
            git(self.root, "init", "--bare", "--template=", "--initial-branch=main", bare)
        self.commit("main", "Start", {"app.txt": text(), "docs/guide.txt": text(l1="Guide")}, parents=[])
        self.cut(RELEASE)
        git(self.root, "clone", "--template=", "--origin=upstream", self.upstream, self.clone)
        self.git("remote", "set-url", "upstream", "https://github.com/acme/tool.js.git")
        self.git("remote", "set-url", "--push", "upstream", "no_push")
        self.git("remote", "add", "origin", "git@github.com:me/tool.js")

    def git(self, *args, **options):
        return git(self.clone, *args, **options)

    def in_worktree(self, *args, **options):
        return git(self.worktree, *args, **options)

    def commit(self, branch, message, files=None, parents=None, author=ZOE):
        """Commits straight into the upstream. A file whose content is None is deleted."""
        self._clock += 60
        parents = [f"refs/heads/{branch}^0"] if parents is None else parents

        def data(content):
            raw = content if isinstance(content, bytes) else content.encode()
            return b"data %d\n%b\n" % (len(raw), raw)

        who = f"{author} {self._clock} +0200"
        stream = f"commit refs/heads/{branch}\nmark :1\nauthor {who}\ncommitter {who}\n".encode() + data(message + "\n")
        stream += "".join(f"{word} {sha}\n" for word, sha in zip(("from", "merge"), parents, strict=False)).encode()
        for path, content in (files or {}).items():
            stream += f"D {path}\n".encode() if content is None else f"M 644 inline {path}\n".encode() + data(content)
        return git(self.upstream, "fast-import", "--quiet", stdin=stream + b"\nget-mark :1\n")

    def squash(self, number, title, files=None, message="", **on_github):
        self.describe(number, title=title, **on_github)
        files = {f"fix{number}.txt": f"fix {number}\n"} if files is None else files
        return self.commit("main", f"{title} (#{number})\n\n{message}".strip(), files)

    def merge(self, number, title, commits, into="main", source="me/topic", subject=None):
        """A PR that a bot merged. Returns the merge and the PR's commits, each given as message, files and author."""
        shas, files = [f"refs/heads/{into}^0"], {}
        for message, changed, *author in commits:
            shas.append(self.commit(f"pull-{number}", message, changed, shas[-1:], *author))
            files |= changed
        subject = subject or f"Merge pull request #{number} from {source}"
        return self.commit(into, f"{subject}\n\n{title}", files, [shas[0], shas[-1]], BOT), shas[1:]

    def merge_back(self, branch, files=None):
        return self.commit("main", f"Merge branch '{branch}'", files, ["refs/heads/main^0", f"refs/heads/{branch}^0"])

    def backport(self, message, files):
        return self.commit(RELEASE, message, files)

    def cut(self, branch):
        git(self.upstream, "branch", "--force", branch, "main")

    def conflict(self):
        """#1 picks cleanly, #3 builds on #2, and #4 picks cleanly."""
        self.squash(1, "Add one")
        self.squash(2, "Reword line five", {"app.txt": text(l5="reworded")})
        self.squash(3, "Fix line five", {"app.txt": text(l5="fixed")}, message="# Why\n\n#2 was wrong.")
        self.squash(4, "Add four")

    def resolve(self, content=None):
        (self.worktree / "app.txt").write_text(content or text(l5="resolved"))
        self.in_worktree("add", "app.txt")

    def subjects(self, branch, release=RELEASE):
        return self.git("log", "--reverse", "--format=%s", f"upstream/{release}..{branch}").splitlines()

    def describe(self, number, labels=(), **fields):
        pull = {"number": number, "url": f"pull/{number}", "state": "MERGED", "baseRefName": "main", "body": ""}
        pull |= {"title": "", "mergeCommit": None, "commits": [], "labels": [{"name": name} for name in labels]}
        self.edit_github(lambda github: github["pulls"].append(pull | fields))

    def edit_github(self, edit):
        github = json.loads(self.github.read_text()) if self.github.exists() else {"pulls": [], "broken": []}
        edit(github)
        self.github.write_text(json.dumps(github))

    def break_gh(self, *commands):
        self.edit_github(lambda github: github.update(broken=commands))

    @property
    def opened(self):
        return [pull for pull in json.loads(self.github.read_text())["pulls"] if "headRefName" in pull]

    def install(self, name, script):
        program = self.root / "bin" / name
        program.unlink(missing_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def install_gh(self):
        self.install("gh", f'exec "{sys.executable}" -I -S "{Path(__file__).with_name("fake_gh.py")}" "$@"')
