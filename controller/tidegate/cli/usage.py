"""`tidegate usage`"""

import asyncio
import csv
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.table import Table

from tidegate.answers.usage import GROUPS, UsageReport, cluster_usage, groups_in, hours_title, period_of, usage
from tidegate.api.codec import dump, parse
from tidegate.api.usage import UsageRecord
from tidegate.api.visibility.questions import USAGE, Question
from tidegate.cli.live import options
from tidegate.cli.live.asking import ask
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.kube.client import connect
from tidegate.manifests.documents import Finding
from tidegate.manifests.files import read_texts
from tidegate.manifests.history.records import read_records
from tidegate.text import counted, inert

_FORMULA = re.compile(r"(^|[;,])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")  # a spreadsheet may split at either


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", readable=False, help="The controller's logs, or - for stdin."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="As in 7d, 12h or 2026-12-01 (UTC).")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="By default, now.")] = None,
    by: Annotated[str, typer.Option(metavar="A,B", help=f"Any of {', '.join(GROUPS)}.")] = "namespace",
    cluster: Annotated[bool, typer.Option("--cluster", help="Add the cluster's Workloads to the files.")] = False,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="By default all that you may see.")] = None,
    output: Annotated[
        Literal["json", "yaml", "csv"] | None, typer.Option("--output", "-o", help="Print the answer as data.")
    ] = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show who used what, in GPU-hours and the like.

    It reads the cluster's Workloads or, given files, the usage records that the controller logs as Workloads end.
    """

    async def ask_about_the_cluster() -> UsageReport:
        query = {"allNamespaces": "false" if namespace else "true", "since": since or "", "until": until or ""}
        async with connect(kubeconfig, context) as client:
            answer = await ask(client, Question(USAGE, namespace or client.namespace, ",".join(groups), query), None)
        return parse(UsageReport, answer["status"])

    async def add_the_cluster(logged: list[UsageRecord]) -> UsageReport:
        async with connect(kubeconfig, context) as client:
            snapshot, _ = await read_cluster(client, namespace or client.namespace, None)
        start, end = period_of(since, until, snapshot.now)
        return cluster_usage(snapshot, groups, start, end, namespace=namespace, logged=logged)

    groups = groups_in(by)
    start, end = period_of(since, until, time.time())
    logged, notes = _read(files or [])
    if not files:
        report = asyncio.run(ask_about_the_cluster())
    elif cluster:
        report = asyncio.run(add_the_cluster(logged))
    else:
        report = usage(logged, groups, start, end, namespace=namespace)
        notes.append("Workloads that have not ended are missing, since they have no record yet; --cluster adds them.")
    report.notes[:0] = notes
    if output == "csv":
        _print_csv(report)
    elif output:
        print_data(dump(report), output)
    else:
        _print_table(report)


def _read(files: Sequence[Path]) -> tuple[list[UsageRecord], list[str]]:
    """The records in the files, and notes on what they cover. A faulty line is left out, and said."""
    records: list[UsageRecord] = []
    faults: list[Finding] = []
    for file, text in read_texts(files):
        records += read_records(file, text, faults.append)
    first_fault = f"{faults[0].place}: {faults[0].text}" if faults else ""
    if files and not records:
        raise CommandError(first_fault or "the files have no usage records; the controller logs them at the level info")
    notes = []
    ends = sorted(record.ended_at for record in records if record.ended_at)
    if ends:
        notes.append(f"The records are of Workloads that ended from {ends[0]} to {ends[-1]}.")
    if faults:
        notes.append(f"Left out {counted(len(faults), 'faulty record')}. {first_fault}")
    return records, notes


def _print_table(report: UsageReport) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    period = ""
    if report.since:
        period += f" from {report.since}"
    if report.until:
        period += f" until {report.until}"
    if report.rows:
        console.print(f"Usage{period}:\n")
        console.print(_table(report), "")
    else:
        console.print(f"Nothing was used{period}.")
    for note in report.notes:
        console.print(inert(note), style="dim")


def _table(report: UsageReport) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in report.by:
        table.add_column(name.upper(), overflow="fold")
    for title in ("WORKLOADS", *map(hours_title, report.resources)):
        table.add_column("\n".join(map(inert, title.split(" "))), justify="right", overflow="fold")
    hours_by_row = [row.hours(report.resources) for row in report.rows]
    for row, hours in zip(report.rows, hours_by_row, strict=True):
        names = [inert(name) or "-" for name in row.group.values()]
        table.add_row(*names, str(row.workloads), *map(_figure, hours))
    if len(report.rows) > 1:
        blanks = [""] * len(report.by)
        totals = [sum(column) for column in zip(*hours_by_row, strict=True)]
        table.add_row("(all)", *blanks, *map(_figure, totals), style="bold")
    return table


def _figure(amount: float) -> str:
    if amount >= 1:
        return f"{amount:,.1f}"
    return f"{amount:.4f}".rstrip("0").rstrip(".")


def _print_csv(report: UsageReport) -> None:
    """Print the table as CSV. The notes go to standard error, so that standard output is one table."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*report.by, "workloads", *(_as_text(hours_title(name)) for name in report.resources)])
    for row in report.rows:
        names = [_as_text(name) for name in row.group.values()]
        hours = [f"{amount:.6f}" for amount in row.hours(report.resources)]
        writer.writerow([*names, row.workloads, *hours])
    for note in report.notes:
        print(inert(note), file=sys.stderr)


def _as_text(name: str) -> str:
    """The name with an apostrophe wherever a spreadsheet could see the start of a formula."""
    return _FORMULA.sub(r"\1'", inert(name))
