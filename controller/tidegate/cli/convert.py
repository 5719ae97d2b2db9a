"""`tidegate convert`."""

import sys
from typing import Annotated, Literal

import typer

from tidegate.api.quantity import parse_quantity
from tidegate.api.validation.syntax import amount_faults, key_faults, name_faults, short_name_faults
from tidegate.cli import options
from tidegate.cli.findings import print_findings
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.manifests import Finding, read_manifests
from tidegate.manifests.conversion import convert
from tidegate.manifests.documents import in_file_order
from tidegate.manifests.volcano import Options
from tidegate.manifests.yaml_io import to_yaml


def command(
    files: options.Files,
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
    """Turn Volcano Queues, and Kueue's v1beta1 objects and Configuration, into Tidegate's manifests.

    The manifests go to standard output, and what has no equivalent to standard error. A faulty object is left out,
    and the exit status is then 1.
    """
    volcano = _options(capacity, namespace, flavor, cohort)
    findings: list[Finding] = []
    documents = read_manifests(files, findings.append)
    if not documents and not findings:
        raise CommandError(f"there are no objects in {', '.join(map(str, files))}")
    manifests = convert(documents, volcano, findings.append)
    if output == "json":
        print_data({"apiVersion": "v1", "kind": "List", "items": manifests}, output)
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
