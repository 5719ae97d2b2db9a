"""Reading the Configuration file."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tidegate.api.codec import field_path
from tidegate.api.configuration import Configuration

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class ConfigurationError(Exception):
    """The file cannot be used. The message names it, and every field at fault."""


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would silently drop the first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.append(key.value)
        # As in any Kubernetes file, a null is a field left out.
        return {key: value for key, value in super().construct_mapping(node, deep).items() if value is not None}


# A number stays as it was typed: 0.1 is then an exact quantity, and 1.5 is no duration.
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: node.value)


def read_configuration(path: Path | None) -> Configuration:
    """The file's settings, or the defaults if there is no file."""
    try:
        content = path.read_bytes() if path else b""
    except OSError as error:
        raise ConfigurationError(f"{path}: {error.strerror}") from None
    return parse_configuration(content, str(path))


def parse_configuration(content: bytes | str, source: str) -> Configuration:
    """`source` names it in errors."""
    defaults = {"namespace": _OWN_NAMESPACE.read_text().strip()} if _OWN_NAMESPACE.exists() else {}
    try:
        return Configuration.model_validate(defaults | _document(content, source), by_name=False)
    except ValidationError as error:
        faults = [_describe(fault) for fault in error.errors() if fault["type"] != "default_factory_not_called"]
        raise ConfigurationError(f"{source}: {'; '.join(faults)}") from None


def _document(content: bytes | str, source: str) -> dict[str, Any]:
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigurationError(f"{source}: {line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise ConfigurationError(f"{source}: not YAML: {error}") from None
    if not isinstance(document, dict | None):
        raise ConfigurationError(f"{source}: expected a mapping with kind: Configuration")
    return document or {}


def _describe(fault: ErrorDetails) -> str:
    field = field_path(fault["loc"])
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "it is required"
    else:
        expected = {"model_type": "should be a mapping", "tuple_type": "should be a list"}
        message = f"{expected.get(fault['type'], fault['msg'].removeprefix('Input '))}, not {fault['input']!r}"
    return f"{field}: {message}" if field else message
