"""Running Helm and the other checkers."""

import json
from pathlib import Path

import yaml

from tests.support.children import completed
from tidegate.sandbox.programs import programs

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "tidegate"
HELM_3, HELM_4 = "kubernetes-helm 3.*", "kubernetes-helm 4.*"


class Failed(Exception):
    pass


async def run(*command, cwd=ROOT, **options):
    done = await completed(*command, cwd=cwd, **options)
    if done.returncode:
        raise Failed(done.stdout + done.stderr)
    return done.stdout


async def helm(*words, values=None, version=HELM_4):
    given = ["--values", "-"] if values else []
    return await run(await programs(version) / "helm", *words, *given, given=json.dumps(values).encode())


async def render(values=None, release="tidegate", namespace="tidegate-system", version=HELM_4):
    """The chart's objects but for the CRDs, by kind and name."""
    values = {"crds": {"enabled": False}} | (values or {})
    text = await helm("template", release, CHART, "--namespace", namespace, values=values, version=version)
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text) if each}
