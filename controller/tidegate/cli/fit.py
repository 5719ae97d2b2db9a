"""`tidegate fit`"""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tidegate.answers.wording import cost_line, cost_lines
from tidegate.api.codec import parse
from tidegate.api.fields import Json
from tidegate.api.names import QUEUE_LABEL
from tidegate.api.visibility.questions import FIT, Question
from tidegate.api.visibility.why import Fit, FitResult
from tidegate.cli.live import options
from tidegate.cli.live.asking import ask
from tidegate.cli.live.explanation import explain
from tidegate.cli.live.page import Page
from tidegate.cli.live.settings import find_frameworks
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import connect
from tidegate.manifests import Finding, read_manifests
from tidegate.manifests.objects import load_all

EXIT_NO = 1
EXIT_UNKNOWN = 3
_STYLES = {"yes": "bold green", "no": "bold red", "unknown": "bold yellow"}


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

    async def run() -> Json:
        async with connect(kubeconfig, context) as client:
            frameworks = await find_frameworks(client, config)
            manifests, homes = _read(files, namespace or client.namespace, frameworks)
            if namespace and homes != [namespace]:
                raise CommandError(f"-n says {namespace}, but the Jobs name the namespace {', '.join(homes)}")
            body = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}).encode()
            return await ask(client, Question(FIT, homes[0], body=body), config)

    answer = asyncio.run(run())["status"]
    answers = parse(Fit, answer).jobs
    if output:
        print_data(answer, output)
    else:
        _show(answers, answer["notes"], wide)
    verdicts = {each.starts for each in answers}
    if "no" in verdicts:
        raise typer.Exit(EXIT_NO)
    if "unknown" in verdicts:
        raise typer.Exit(EXIT_UNKNOWN)


def _read(files: list[Path], namespace: str, frameworks: Frameworks) -> tuple[list[Json], list[str]]:
    """Return the manifests to send, each in its namespace, and the namespaces of the jobs. A fault is raised here."""
    findings: list[Finding] = []
    documents = read_manifests(files, findings.append)
    known = {id(document): obj for document, obj in load_all(documents, findings, namespace, frameworks)}
    manifests = []
    homes = set()
    for document in documents:
        obj = known.get(id(document))
        # The controller may know a kind that we do not. Nothing else is sent, such as a Secret in the same folder.
        if obj is None and not document.get("metadata", "labels", QUEUE_LABEL):
            continue
        home = str(document.get("metadata", "namespace") or namespace)
        manifests.append(document.data | {"metadata": document.data["metadata"] | {"namespace": home}})
        if obj is None or type(obj) in frameworks.by_model:
            homes.add(home)
    if not homes:
        raise CommandError(f"there is no batch/v1 Job in {', '.join(map(str, files))}, nor any other queued kind")
    return manifests, sorted(homes)


def _show(answers: Sequence[FitResult], notes: list[str], wide: bool) -> None:
    page = Page()
    for answer in answers:
        explain(answer, page, _STYLES[answer.starts], wide)
        costs = [cost_line([cost]) for cost in answer.costs] if wide else cost_lines(answer.costs)
        page.bullets("At the cost of:", costs)
    page.notes(notes)
    page.show()
