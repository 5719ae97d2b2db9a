"""Serves the names of version 0.1.0 to programs that still import them. Nothing in the toolkit uses them."""

import pkgutil
import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each of these modules was directly in the package, and is now in the subpackage on its left.
_MOVED = {
    "repo": "commit diffs history messages remotes repository trial",
    "tracing": "audit origins presence",
    "picking": "causes description markers picker plan planner publish report runner selection store worktree",
    "releasing": "notes prepare versions",
}
_RENAMED = {
    "causes": {"Detective": "picking.causes:ConflictAnalyzer"},
    "planner": {"find_destination": "picking.publish:find_destination"},
    "versions": {name: f"releasing.changelog:{name}" for name in ("NO_CHANGES", "release_changelog")},
}
_MODULES = {f"{__package__}.{name}": f"{home}.{name}" for home, names in _MOVED.items() for name in names.split()}


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        """Puts the module itself under its old name, so that there is only one of each class."""
        moved = import_module(f"{__package__}.{_MODULES[module.__name__]}")
        for old, new in _RENAMED.get(module.__name__.rpartition(".")[2], {}).items():
            setattr(moved, old, pkgutil.resolve_name(f"{__package__}.{new}"))
        sys.modules[module.__name__] = moved


def install() -> None:
    sys.meta_path.append(_OldModules())
