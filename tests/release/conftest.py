import io
import json
import os
import shutil

import pytest

from tests.release.world import TARGET, Run, World
from tidegate_release.__main__ import main

# The remotes have GitHub's URLs and lead to the bare repositories. No other protocol is allowed.
GIT_CONFIG = """
[user]
name = Maintainer
email = maintainer@example.com
[core]
fsync = none
[maintenance]
auto = false
[url "{root}/upstream.git"]
insteadOf = https://github.com/acme/tool.js.git
[url "{root}/fork.git"]
insteadOf = git@github.com:me/tool.js
"""
SETTINGS = ("GIT_", "DRY_RUN", "GITHUB_USER", "UPSTREAM_REMOTE", "FORK_REMOTE", "MAIN_REPO_")


def isolate(patch, root):
    """Hides the developer's git settings and the real gh."""
    for name in [name for name in os.environ if name.startswith(SETTINGS)]:
        patch.delenv(name)
    (root / "gitconfig").write_text(GIT_CONFIG.format(root=root))
    (root / "bin").mkdir(exist_ok=True)
    (root / "bin/git").unlink(missing_ok=True)
    (root / "bin/git").symlink_to(shutil.which("git"))
    patch.setenv("PATH", str(root / "bin"))
    patch.setenv("GIT_CONFIG_GLOBAL", str(root / "gitconfig"))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.setenv("GIT_ALLOW_PROTOCOL", "file")
    patch.setenv("GIT_EDITOR", ":")
    patch.setenv("FAKE_GITHUB", str(root / "github.json"))


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    root = tmp_path_factory.mktemp("pristine")
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, root)
        World(root).create()
    return root


@pytest.fixture
def world(pristine, tmp_path, monkeypatch):
    root = tmp_path / "a project"
    shutil.copytree(pristine, root, symlinks=True)
    isolate(monkeypatch, root)
    monkeypatch.chdir(root / "clone")
    return World(root)


@pytest.fixture
def run(world, capsys, monkeypatch):
    def run(*args, answer=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        with pytest.raises(SystemExit) as ending:
            main([str(arg) for arg in args])
        return Run(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def pick(run):
    return lambda *args: run("pick", TARGET, *args, "--dry-run")


@pytest.fixture
def audit(run):
    def audit(*args):
        result = run("audit", TARGET, "--json", *args)
        assert result.status == 0, result.text
        return {row["pr"]: row for row in json.loads(result.out)}

    return audit
