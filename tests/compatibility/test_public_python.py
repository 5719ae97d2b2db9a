"""docs/python.md and the packages' `__all__` agree."""

import importlib
import pkgutil
import re
from pathlib import Path

import tidegate

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "python.md").read_text()


def test_the_manual_lists_exactly_the_public_names():
    sections = dict(re.findall(r"^## tidegate\.(\w+)\n(.*?)(?=^## |\Z)", MANUAL, re.MULTILINE | re.DOTALL))
    assert list(sections) == tidegate.__all__
    for name, text in sections.items():
        package = importlib.import_module(f"tidegate.{name}")
        assert set(re.findall(r"`(\w+)`", text)) == set(package.__all__)
        assert all(pkgutil.resolve_name(f"{package.__name__}.{each}") for each in package.__all__)


def test_the_manuals_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(MANUAL.split("```python")[1].split("```")[0], {})
    assert " cpu " in capsys.readouterr().out
