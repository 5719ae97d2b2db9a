"""The manifests of examples/, which also ship inside the package."""

from pathlib import Path

import yaml

from tidegate.api.kinds import BY_NAME
from tidegate.kube.client import Client, Json

_PACKAGE = Path(__file__).parents[1]
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parents[1] / "examples"


def manifests(name: str) -> list[Json]:
    return list(filter(None, yaml.safe_load_all((EXAMPLES / name).read_text())))


async def submit(client: Client, manifest: Json) -> None:
    await client.create(BY_NAME[manifest["kind"]].path(manifest["metadata"].get("namespace", "")), manifest)
