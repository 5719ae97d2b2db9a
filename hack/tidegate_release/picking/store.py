"""Saves the plan, and holds the lock that keeps two runs apart."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from tidegate_release.errors import ReleaseError
from tidegate_release.picking.plan import Plan


class PlanStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "plan.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The kernel holds the lock, so it ends with the process and never goes stale."""
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ReleaseError("another tidegate-release is at work in this repository") from None
            yield

    def exists(self) -> bool:
        return self._file.exists()

    def load(self) -> Plan | None:
        try:
            return Plan.model_validate_json(self._file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise ReleaseError(f"{self._file} is damaged: `abort` clears it") from None

    def save(self, plan: Plan) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(plan.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(self._file)

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)
