"""`tidegate fit`"""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tidegate.answers.fit import Cost, Fit, fit
from tidegate.answers.snapshot import Model
from tidegate.api.codec import dump
from tidegate.api.job import Job
from tidegate.cli.errors import CommandError
from tidegate.cli.live import options
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.manifests import read_objects
from tidegate.cli.manifests.printing import print_data
from tidegate.kube.client import connect
from tidegate.scheduling.explain import pods_text

NO, UNKNOWN = 1, 3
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
        list[Path], typer.Option("--filename", "-f", readable=False, help="A file, a folder, or - for standard input.")
    ],
    namespace: options.Namespace = None,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Tell whether Jobs would start now, with how many pods, and at whose cost. Nothing is written.

    The exit status is 0 if all would start, 1 if one would not, and 3 if too much is hidden from you to tell.
    """

    async def run() -> tuple[list[Fit], list[str]]:
        async with connect(kubeconfig, context) as client:
            objects = [obj for _, obj in read_objects(files, namespace or client.namespace)]
            homes = sorted({obj.metadata.namespace for obj in objects if isinstance(obj, Job)})
            if not homes:
                raise CommandError(f"there is no batch/v1 Job in {', '.join(map(str, files))}")
            if namespace and homes != [namespace]:
                raise CommandError(f"-n says {namespace}, but the Jobs name the namespace {', '.join(homes)}")
            snapshot, notes = await read_cluster(client, homes[0], config)
        if snapshot.sight != "cluster" and len(homes) > 1:
            raise CommandError(f"you may not read the whole cluster, so ask about one of {', '.join(homes)} at a time")
        taken = (obj.metadata.key for obj in objects if isinstance(obj, Job) and snapshot.job(obj.metadata.key))
        notes += (f"Job {key} exists already; the answer is for a second one beside it." for key in taken)
        return list(fit(objects, Model(snapshot))), notes

    answers, notes = asyncio.run(run())
    if output:
        print_data({"jobs": [dump(answer) for answer in answers], "notes": notes}, output)
    else:
        _show(answers, notes)
    verdicts = {answer.starts for answer in answers}
    raise typer.Exit(NO if "no" in verdicts else UNKNOWN if "unknown" in verdicts else 0)


def _show(answers: list[Fit], notes: list[str]) -> None:
    page = Page()
    for answer in answers:
        explain(answer, page, _STYLES[answer.starts])
        page.bullets("At the cost of:", [_told(cost) for cost in answer.costs])
    page.notes(notes)
    page.show()


def _told(cost: Cost) -> str:
    before = pods_text(cost.pods_before)
    fate = f"shrink from {before} to {cost.pods_after}" if cost.pods_after else f"be evicted with its {before}"
    return f"{cost.job}, which would {fate}: {_GROUNDS[cost.reason]}."
