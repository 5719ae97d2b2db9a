"""`tidegate crds`."""

from tidegate.api.crds import custom_resource_definitions
from tidegate.cli.manifests.writing import to_yaml


def command() -> None:
    """Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`."""
    print(to_yaml(custom_resource_definitions()), end="")
