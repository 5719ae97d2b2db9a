"""`tidegate fit`"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tidegate.answers.fit import fit
from tidegate.answers.folding import some_jobs
from tidegate.answers.unnamed import is_several
from tidegate.api.codec import dump
from tidegate.api.visibility.why import Cost, FitResult
from tidegate.cli.live import options
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.live.settings import find_frameworks
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.kube.client import connect
from tidegate.manifests import read_objects
from tidegate.scheduling import pods_text

EXIT_NO = 1
EXIT_UNKNOWN = 3
MOST_COSTS = 5
_STYLES = {"yes": "bold green", "no": "bold red", "unknown": "bold yellow"}
_GROUNDS = {
    "Loan": "those pods are on loan",
    "InClusterQueue": "it ranks lower in the same queue",
    "InCohortReclamation": "it borrows this queue's quota",
    "InCohortFairSharing": "its queue has more than its fair share",
    "InCohortReclaimWhileBorrowing": "it is a borrower of lower rank",
}


def command(
    files: Annotated[
        list[Path],
        typer.Option(
            "--filename", "-f", metavar="FILE", readable=False, help="A file, a folder, or - for standard input."
        ),
    ],
    namespace: options.Namespace = None,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    wide: options.WideAnswer = False,
) -> None:
    """Tell whether Jobs would start now, with how many pods, and at whose cost. Nothing is written.

    The exit status is 0 if all would start, 1 if one would not, and 3 if too much is hidden from you to tell.
    """

    async def run() -> tuple[list[FitResult], list[str]]:
        async with connect(kubeconfig, context) as client:
            frameworks = await find_frameworks(client, config)
            objects = [obj for _, obj in read_objects(files, namespace or client.namespace, frameworks)]
            jobs = [obj for obj in objects if type(obj) in frameworks.by_model]
            homes = sorted({obj.metadata.namespace for obj in jobs})
            if not homes:
                raise CommandError(
                    f"there is no batch/v1 Job in {', '.join(map(str, files))}, nor any other queued kind"
                )
            if namespace and homes != [namespace]:
                raise CommandError(f"-n says {namespace}, but the Jobs name the namespace {', '.join(homes)}")
            snapshot, notes = await read_cluster(client, homes[0], config)
        if snapshot.visibility != "cluster" and len(homes) > 1:
            raise CommandError(f"you may not read the whole cluster, so ask about one of {', '.join(homes)} at a time")
        stored = {(type(obj), obj.metadata.key) for obj in snapshot.objects}
        for job in jobs:
            if (type(job), job.metadata.key) in stored:
                name = f"{type(job).__name__} {job.metadata.key}"
                notes.append(f"{name} exists already; the answer is for a second one beside it.")
        return list(fit(objects, snapshot)), notes

    answers, notes = asyncio.run(run())
    if output:
        print_data({"jobs": [dump(answer) for answer in answers], "notes": notes}, output)
    else:
        _show(answers, notes, wide)
    verdicts = {answer.starts for answer in answers}
    if "no" in verdicts:
        raise typer.Exit(EXIT_NO)
    if "unknown" in verdicts:
        raise typer.Exit(EXIT_UNKNOWN)


def _show(answers: list[FitResult], notes: list[str], wide: bool) -> None:
    page = Page()
    for answer in answers:
        explain(answer, page, _STYLES[answer.starts], wide)
        costs = [_cost_line([cost]) for cost in answer.costs] if wide else cost_lines(answer.costs)
        page.bullets("At the cost of:", costs)
    page.notes(notes)
    page.show()


def cost_lines(costs: Sequence[Cost]) -> list[str]:
    """A few lines on the victims. Those that fare alike share one."""
    alike: dict[object, list[Cost]] = defaultdict(list)
    for cost in costs:
        alike[cost.pods_before, cost.pods_after, cost.reason].append(cost)
    groups = list(alike.values())
    lines = [_cost_line(group) for group in groups[:MOST_COSTS]]
    left_out = sum(len(group) for group in groups[MOST_COSTS:])
    if left_out:
        lines.append(f"{left_out} more, which --wide lists.")
    return lines


def _cost_line(alike: list[Cost]) -> str:
    cost = alike[0]
    jobs = some_jobs([(each.job, each.series) for each in alike])
    which = "each of which" if len(alike) > 1 else "which"
    before = pods_text(cost.pods_before)
    whose = "their" if is_several(cost.job) else "its"
    fate = f"shrink from {before} to {cost.pods_after}" if cost.pods_after else f"be evicted with {whose} {before}"
    return f"{jobs}, {which} would {fate}: {_GROUNDS[cost.reason]}."
