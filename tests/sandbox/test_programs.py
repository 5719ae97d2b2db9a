import asyncio
import sys

import pytest
import rattler

from tidegate.sandbox import programs as fetching
from tidegate.sandbox.processes import SandboxError
from tidegate.sandbox.programs import NEEDED, OWN_PROGRAMS, programs


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv(OWN_PROGRAMS, raising=False)
    return tmp_path / "tidegate" / "programs"


async def test_a_folder_of_ones_own_is_used_once_it_is_complete(tmp_path, monkeypatch):
    monkeypatch.setenv(OWN_PROGRAMS, str(tmp_path))
    for name in NEEDED[1:]:
        (tmp_path / name).touch(mode=0o755)
    with pytest.raises(SandboxError, match=r"which lacks etcd$"):
        await programs()
    (tmp_path / "etcd").touch(mode=0o755)
    assert await programs() == tmp_path


async def test_two_fetches_at_once_leave_one_complete_folder_and_a_third_fetches_nothing(cache, monkeypatch):
    both_started = asyncio.Barrier(2)

    async def install(specs, staging, prefix):
        (staging / "bin").mkdir()
        await asyncio.wait_for(both_started.wait(), 10)
        (staging / "bin" / "tool").touch()

    monkeypatch.setattr(fetching, "_install", install)
    first, second = await asyncio.gather(programs("tool"), programs("tool"))
    assert first == second == await programs("tool")
    assert [path.name for path in cache.glob("*/bin/*")] == ["tool"]


async def test_a_platform_without_the_programs_is_told_what_to_do_and_nothing_is_left(cache, monkeypatch):
    async def solve(*_, **__):
        raise RuntimeError("No candidates were found for etcd")

    monkeypatch.setattr(rattler, "solve", solve)
    with pytest.raises(SandboxError, match=f"No candidates were found for etcd. Set {OWN_PROGRAMS}"):
        await programs()
    assert list(cache.iterdir()) == []


async def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SandboxError, match=r"tidegate\[sandbox\]"):
        await programs()
