"""Reads the manifests in examples/ and in the manual, for a node that has only stand-ins for their images."""

import re

import yaml

from tests.chart.helm import ROOT

EXAMPLES = ROOT / "examples"


def read_example(name, image):
    """The objects of an example, with `image` in every container."""
    return _with_image((EXAMPLES / name).read_text(), image)


def read_from_manual(page, heading, image):
    """The objects of the YAML block that follows a heading, with `image` in every container."""
    text = (ROOT / "docs" / page).read_text()
    _, section = text.split(f"## {heading}\n")
    block = re.search(r"```yaml\n(.*?)```", section, re.DOTALL)
    return _with_image(block[1], image)


def _with_image(manifests, image):
    objects = list(yaml.safe_load_all(manifests))
    for each in objects:
        for container in pod_spec(each).get("containers", []):
            container["image"] = image
    return objects


def pod_spec(obj):
    spec = obj.get("spec", {})
    if "template" in spec:
        return spec["template"]["spec"]
    return spec


async def apply(team, objects):
    await team.kubectl("apply", "-f=-", manifest={"apiVersion": "v1", "kind": "List", "items": objects})
