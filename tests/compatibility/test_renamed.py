"""Every row of the table of old names leads somewhere, and each form of row works on a small sample package."""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys

import pytest

from tests.scheduling.bench import Bench, queue
from tidegate._renamed import TABLE, OldNames

ROWS = [tuple(map(str.strip, line.split(" -> "))) for line in TABLE.splitlines() if line and line[0] != "#"]


def find(name):
    return pkgutil.resolve_name(f"tidegate.{name}" if ":" in name else f"tidegate.{name}:")


def has_member(cls, name):
    return hasattr(cls, name) or any(
        name in inspect.get_annotations(base) or re.search(rf"\bself\.{name}\b", inspect.getsource(base))
        for base in cls.__mro__
        if base.__module__.startswith("tidegate")
    )


@pytest.mark.parametrize(("old", "new"), ROWS, ids=[old for old, _ in ROWS])
def test_a_row_leads_to_something_that_exists(old, new):
    module, _, name = old.partition(":")
    if not name:
        assert find(module).__name__ == f"tidegate.{module}"
        assert all(find(home).__file__ for home in new.split())
    elif "(" in name:
        function, parameter = old.rstrip(")").split("(")
        parameters = inspect.signature(find(function)).parameters
        assert parameter in parameters
    elif "." in name:
        owner, member = old.rsplit(".", 1)
        assert type(vars(find(owner))[member]).__name__ == "_OldMember"
        assert not re.search(rf"def {member}\(|\bself\.{member}\b|^    {member}:", inspect.getsource(find(owner)), re.M)
        assert hasattr(find(new), "__get__") if ":" in new else has_member(find(owner), new.split(".")[0])
    else:
        assert name not in vars(find(module)), "the module has this name itself, so the row is never used"
        assert inspect.unwrap(find(old)) == inspect.unwrap(find(new))


def test_no_old_name_has_two_rows():
    assert len(dict(ROWS)) == len(ROWS)


def test_the_project_loads_no_old_module_and_no_adapter():
    program = """
import importlib, pkgutil, sys, tidegate
for found in pkgutil.walk_packages(tidegate.__path__[:], "tidegate."):
    if "._" not in found.name:
        importlib.import_module(found.name)
print([name for name, module in sys.modules.items() if "_adapters." in name or type(module).__name__ == "_OldModule"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


SAMPLE = {
    "__init__": "",
    "cache": """
from dataclasses import dataclass
from typing import NamedTuple

LIMIT = 3

class Key(NamedTuple):
    name: str

@dataclass(slots=True)
class Cache:
    workloads: list
    key: Key = Key("a")

    def add(self, info):
        self.workloads.append(info)

    def remove(self, info):
        self.workloads.remove(info)

def size(cache):
    return min(LIMIT, len(cache.workloads))
""",
    "order": "def first(infos):\n    return infos[0]",
    "adapters": "is_empty = property(lambda cache: not cache.workloads)",
}
SAMPLE_TABLE = """
gone.books -> cache order
gone.books:Books -> cache:Cache
gone.books:Books(entries) -> workloads
gone.books:first(entries) -> infos
order:count -> cache:size
cache:Key(title) -> name
cache:Cache.entries -> workloads
cache:Cache.title -> key.name
cache:Cache.put -> add
cache:Cache.put(entry) -> info
cache:Cache.remove(entry) -> info
cache:Cache.length -> cache:size
cache:Cache.is_empty -> adapters:is_empty
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    (tmp_path / "sample").mkdir()
    for name, text in SAMPLE.items():
        (tmp_path / "sample" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [OldNames("sample", SAMPLE_TABLE), *sys.meta_path])
    yield lambda name: importlib.import_module(f"sample.{name}")
    for name in [name for name in sys.modules if name.split(".")[0] == "sample"]:
        del sys.modules[name]


def test_a_module_whose_package_is_gone_serves_names_from_several_modules(sample):
    books = sample("gone.books")
    assert books.Books is sample("cache").Cache
    assert books.first(entries=[7]) == 7
    assert {"Books", "first", "size"} <= set(books.__all__)
    assert not hasattr(books, "other")


def test_assigning_to_an_old_name_reaches_todays_code(sample):
    books = sample("gone.books")
    books.LIMIT = 1
    assert books.size(books.Books([1, 2])) == 1


def test_a_patch_of_an_old_name_can_be_undone(sample):
    books = sample("gone.books")
    before = books.LIMIT
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(books, "LIMIT", 1)
    assert before == books.LIMIT != 1


def test_a_module_that_still_exists_serves_a_name_that_left_it(sample):
    assert sample("order").count is sample("cache").size


def test_an_instance_made_by_todays_code_answers_to_old_members(sample):
    cache = sample("cache").Cache([1])
    assert "sample.adapters" not in sys.modules
    cache.entries = [2]
    cache.put(entry=3)
    assert (cache.workloads, cache.entries, cache.title) == ([2, 3], [2, 3], "a")
    assert (cache.length(), cache.is_empty) == (2, False)


def test_old_and_new_keywords_both_work(sample):
    cache = sample("gone.books").Books(entries=[1, 2, 3])
    cache.remove(entry=1)
    cache.remove(info=2)
    assert cache == sample("cache").Cache(workloads=[3])
    assert sample("cache").Key(title="b").name == "b"
    assert list(inspect.signature(type(cache)).parameters) == ["entries", "key"]
    assert list(inspect.signature(type(cache).put).parameters) == ["self", "entry"]


def test_set_aside_books_the_free_part_of_kept_quota_for_a_while():
    ours, cpu = Bench(q=queue(4)).scheduler.queues["q"], ("any", "cpu")
    with find("scheduling.heads:set_aside")({ours: {cpu: 9000}}):
        assert ours.borrowed(cpu) == 0
    assert ours.borrowed(cpu) == -4000
