"""`tidegate crds`."""

import sys

import yaml

from tidegate.api.crds import custom_resource_definitions


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def command() -> None:
    """Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`."""
    yaml.dump_all(custom_resource_definitions(), sys.stdout, _Dumper, sort_keys=False, width=120)
