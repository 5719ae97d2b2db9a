"""Manifests as YAML that kubectl reads back as the same data."""

import re
from collections.abc import Iterable

import yaml

from tidegate.cli.manifests.documents import Json


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# Strings that PyYAML would leave bare, although kubectl takes them for numbers or booleans.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"([-+]?[0-9.]+([eE][-+]?[0-9]+)?|0o[0-7]+|[yYnN])$"), None
)


def to_yaml(manifests: Iterable[Json]) -> str:
    return yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False, width=120)
