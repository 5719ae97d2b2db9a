"""The view of who used what, the largest first."""

from tidegate.answers.query import Query
from tidegate.answers.sight import check_namespace
from tidegate.answers.snapshot import Model
from tidegate.answers.usage import GROUPS, UsageReport, cluster_usage, hours_title
from tidegate.api.fields import Json
from tidegate.errors import CommandError

_A_CENTURY = 100 * 365 * 24  # hours


class UsageView:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._reports: dict[tuple[str, int, str], UsageReport] = {}

    def show(self, query: Query) -> Json:
        by = query.text("by") or "namespace"
        if by not in GROUPS:
            raise CommandError(f"by: must be one of {', '.join(GROUPS)}")
        limit = query.limit
        namespace = query.text("namespace")
        check_namespace(namespace, self._model)
        report = self._report(by, query.number("hours"), namespace)
        rows: list[Json] = [
            {"name": row.group[by], "workloads": row.workloads, "hours": row.hours(report.resources)}
            for row in report.rows
        ]
        rows.sort(key=lambda row: row["hours"], reverse=True)
        return {
            "titles": [hours_title(name) for name in report.resources],
            "rows": rows[:limit],
            "total": [sum(column) for column in zip(*(row["hours"] for row in rows), strict=True)],
            "more": len(rows[limit:]),
            "notes": report.notes,
        }

    def _report(self, by: str, hours: int, namespace: str) -> UsageReport:
        asked = (by, hours, namespace)
        if asked not in self._reports:
            snapshot = self._model.snapshot
            since = max(1, snapshot.now - 3600 * min(hours, _A_CENTURY)) if hours else None
            self._reports[asked] = cluster_usage(snapshot, (by,), since, namespace=namespace or None)
        return self._reports[asked]
