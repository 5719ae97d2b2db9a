"""docs/reference.md keeps up with the models."""

from pathlib import Path

from tidegate.api import names
from tidegate.api.crds import custom_resource_definitions

REFERENCE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")


def test_every_label_and_annotation_is_documented():
    keys = [key for name, key in vars(names).items() if name.endswith(("_LABEL", "_ANNOTATION"))]
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


def test_every_field_of_a_spec_is_documented():
    schemas = [crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] for crd in custom_resource_definitions()]
    fields = {field for schema in schemas for field in schema["properties"].get("spec", {}).get("properties", ())}
    assert [field for field in fields if f"{field}`" not in REFERENCE and f"{field}." not in REFERENCE] == []
