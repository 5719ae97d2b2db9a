"""`tidegate convert`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tidegate.api import names
from tidegate.api.quantity import parse_quantity
from tidegate.api.spelling import nearest
from tidegate.api.validation.syntax import amount_faults, key_faults, name_faults, short_name_faults
from tidegate.cli.conversion.kueue import convert_kueue
from tidegate.cli.conversion.volcano import Options, convert_volcano
from tidegate.cli.errors import CommandError
from tidegate.cli.manifests import Document, Finding, read_manifests
from tidegate.cli.manifests.documents import Json, Report
from tidegate.cli.manifests.objects import VOLCANO_QUEUE, kind_fault
from tidegate.cli.manifests.printing import in_file_order, print_findings
from tidegate.cli.manifests.writing import to_yaml


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", readable=False, help="Files, folders, or - for standard input.")
    ],
    capacity: Annotated[
        str, typer.Option(metavar="LIST", help="For Volcano: the cluster's size, such as cpu=64,memory=256Gi.")
    ] = "",
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="For Volcano: where the LocalQueues go.")
    ] = "default",
    flavor: Annotated[str, typer.Option(help="For Volcano: the name of the ResourceFlavor.")] = "default-flavor",
    cohort: Annotated[str, typer.Option(help="For Volcano: the name of the root Cohort.")] = "root",
    output: Annotated[Literal["yaml", "json"], typer.Option("--output", "-o", help="The format.")] = "yaml",
) -> None:
    """Turn Volcano Queues and Kueue v1beta1 objects into Tidegate's manifests.

    The manifests go to standard output, and what has no equivalent to standard error. A faulty object is left out,
    and the exit status is then 1.
    """
    options = _options(capacity, namespace, flavor, cohort)
    findings: list[Finding] = []
    documents = read_manifests(files, findings.append)
    if not documents and not findings:
        raise CommandError(f"there are no objects in {', '.join(map(str, files))}")
    manifests = convert(documents, options, findings.append)
    if output == "json":
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}, indent=2), flush=True)
    else:
        print(to_yaml(manifests), end="", flush=True)
    print_findings(in_file_order(findings), sys.stderr)
    if any(finding.severity == "error" for finding in findings):
        raise typer.Exit(1)


def _options(capacity: str, namespace: str, flavor: str, cohort: str) -> Options:
    pairs = [item.partition("=") for item in capacity.split(",") if item.strip()]
    sizes = {resource.strip(): amount for resource, _, amount in pairs}
    faults = [*short_name_faults("--namespace", namespace), *name_faults("--flavor", flavor)]
    faults += name_faults("--cohort", cohort)
    for resource, amount in sizes.items():
        faults += [*key_faults("--capacity", resource), *amount_faults(f"--capacity {resource}=", amount)]
    if faults:
        raise CommandError("; ".join(faults))
    amounts = {resource: parse_quantity(amount) for resource, amount in sizes.items()}
    return Options(flavor=flavor, cohort=cohort, namespace=namespace, capacity=amounts)


def convert(documents: list[Document], options: Options, report: Report) -> list[Json]:
    queues = [document for document in documents if (document.group, document.kind) == VOLCANO_QUEUE]
    others = (
        _convert_one(document, report) for document in documents if (document.group, document.kind) != VOLCANO_QUEUE
    )
    return [*convert_volcano(queues, options, report), *filter(None, others)]


def _convert_one(document: Document, report: Report) -> Json | None:
    if document.group == names.GROUP:
        return convert_kueue(document, report)
    if nearest(f"{document.group}/{document.kind}", ["/".join(VOLCANO_QUEUE)], likeness=0.93):
        report(document.error(f"kind: a Volcano queue has the kind Queue and the group {VOLCANO_QUEUE[0]}"))
        return None
    if document.group.endswith("volcano.sh"):
        report(
            document.warning(f"left out: a Volcano {document.kind} has no equivalent; Tidegate queues batch/v1 Jobs")
        )
        return None
    if document.group == f"config.{names.GROUP}":
        report(document.warning("left out: a Configuration is not converted; `tidegate run --config` checks it"))
        return None
    if fault := kind_fault(document):
        report(document.error(fault))
        return None
    return document.data
