"""`tidegate check`."""

import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from tidegate.cli import options
from tidegate.cli.findings import print_findings
from tidegate.cli.output import print_data
from tidegate.manifests.checking import check
from tidegate.text import counted


def command(
    files: options.Files,
    namespace: options.Namespace = "default",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the findings as data.")
    ] = None,
) -> None:
    """Find the faults in manifests before applying them, with no cluster.

    Errors would be refused, or would stop a queue. Warnings are likely mistakes. The exit status is 1 if there are
    errors.
    """
    findings, checked, skipped = check(files, namespace)
    errors = sum(finding.severity == "error" for finding in findings)
    if output:
        data = {"checked": checked, "skipped": skipped, "findings": [asdict(finding) for finding in findings]}
        print_data(data, output)
    else:
        print_findings(findings, sys.stdout)
        others = f", skipped {skipped}" if skipped else ""
        tally = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
        print(f"Checked {counted(checked, 'object')}{others}: {tally}.")
    if errors or (strict and findings):
        raise typer.Exit(1)
