"""`tidegate crds`."""

from typing import Annotated

import typer

from tidegate.api.crds import conversion_service, custom_resource_definitions
from tidegate.manifests.yaml_io import to_yaml


def command(
    namespace: Annotated[str, typer.Option("--namespace", "-n", help="Where Tidegate runs.")] = "tidegate-system",
) -> None:
    """Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`."""
    print(to_yaml(custom_resource_definitions(conversion_service(namespace))), end="")
