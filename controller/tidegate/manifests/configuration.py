"""Reads the Configuration: in either API version, alone or inside a ConfigMap or the values of Kueue's chart."""

import re
import reprlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tidegate.api import names, v1beta1
from tidegate.api.codec import field_path
from tidegate.api.configuration import Configuration
from tidegate.api.fields import Json
from tidegate.api.settings import FieldRefused
from tidegate.errors import CommandError
from tidegate.manifests.documents import Document, Finding, Severity
from tidegate.manifests.files import as_text, pieces
from tidegate.manifests.yaml_io import SyntaxFault, parse_document, quote_fractions

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_KUEUES_FILE = "controller_manager_config.yaml"
_KUEUES_VALUE = "controllerManagerConfigYaml"
_NAMES_THE_GROUP = re.compile(r"""apiVersion["']?: *["']?config\.kueue\.x-k8s\.io/""")
_BRIEF = reprlib.Repr()  # YAML aliases can make a value too large to print
_BRIEF.maxstring = 100
_BRIEF.maxlevel = 2


class ConfigurationError(CommandError):
    """The file cannot be used. The message names it, and every field at fault."""


class Fault(NamedTuple):
    field: str  # its path, to find its line by
    message: str
    severity: Severity = "error"


class FoundConfiguration(NamedTuple):
    """A Configuration that a manifest is, or holds as text."""

    place: tuple[str, str] | None  # the section and key of that text
    data: Json | None  # None if it is not YAML
    settings: Configuration | None  # None if it has errors
    findings: list[Finding]


def read_configuration(path: Path | None, warn: Callable[[str], object] | None = None) -> Configuration:
    """The file's settings, or the defaults if there is no file. `warn` hears of settings that have no effect."""
    try:
        content = path.read_bytes() if path else b""
    except OSError as error:
        raise ConfigurationError(f"{path}: {error.strerror}") from None
    return parse_configuration(content, str(path), warn)


def parse_configuration(
    content: bytes | str, source: str, warn: Callable[[str], object] | None = None
) -> Configuration:
    """The settings in a file's content. `source` names the file in errors."""
    configuration, faults = validate(parse_data(content, source))
    if configuration is None:
        raise ConfigurationError(f"{source}: {'; '.join(f.message for f in faults if f.severity == 'error')}")
    if warn:
        for fault in faults:
            warn(fault.message)
    return configuration


def validate(data: Json) -> tuple[Configuration | None, list[Fault]]:
    """The settings, or None if they have errors; and every error and warning."""
    notes: list[str] = []
    if is_old(data):
        data, notes = v1beta1.upgraded_configuration(data)
    faults = [Fault(note.partition(": ")[0], note, "warning") for note in notes]
    defaults = {}
    if _OWN_NAMESPACE.exists():
        defaults["namespace"] = _OWN_NAMESPACE.read_text().strip()
    try:
        return Configuration.model_validate(defaults | data, by_name=False), faults
    except ValidationError as error:
        return None, faults + [_fault(each) for each in error.errors() if each["type"] != "default_factory_not_called"]


def is_old(data: Json) -> bool:
    return data.get("apiVersion") == v1beta1.CONFIGURATION_API_VERSION


def embedded(data: Json) -> Iterator[tuple[str, str]]:
    """Where an object holds a Configuration as text: a section of it, and the key in that section."""
    files = data.get("data")
    values = data.get("managerConfig")
    if data.get("kind") == "ConfigMap" and isinstance(files, dict):
        for name, text in files.items():
            if isinstance(text, str) and (name == _KUEUES_FILE or _NAMES_THE_GROUP.search(text)):
                yield "data", name
    elif isinstance(values, dict) and isinstance(values.get(_KUEUES_VALUE), str):
        yield "managerConfig", _KUEUES_VALUE


def parse_data(content: bytes | str, source: str) -> Json:
    """The one Configuration in a file, not yet validated. The file may hold other manifests too."""
    documents = _parse_yaml(content, source)
    match documents:
        case []:
            return {}
        case [{"kind": "List", "items": list(items)}]:
            documents = [item for item in items if isinstance(item, dict)]
        case [only] if only.get("kind") != "ConfigMap" and not any(embedded(only)):
            return only
    found = [document for document in documents if document.get("kind") == "Configuration"]
    for document in documents:
        for section, key in embedded(document):
            found += _parse_yaml(document[section][key], f"{source}: {key}") or [{}]
    if len(found) != 1:
        raise ConfigurationError(f"{source}: it must hold one Configuration, and holds {len(found) or 'none'}")
    return found[0]


def _parse_yaml(content: bytes | str, source: str) -> list[Json]:
    try:
        text = content if isinstance(content, str) else as_text(content)
        values = [parse_document(*piece).value for piece in pieces(text)]
    except SyntaxFault as fault:
        raise ConfigurationError(f"{source}: line {fault.line}: {fault}") from None
    except UnicodeDecodeError:
        raise ConfigurationError(f"{source}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    documents = [quote_fractions(value) for value in values if value is not None]
    if not all(isinstance(document, dict) for document in documents):
        raise ConfigurationError(f"{source}: expected a mapping with kind: Configuration")
    return documents


def _fault(error: ErrorDetails) -> Fault:
    field = place = field_path(error["loc"])
    if error["type"] == "value_error":
        cause = error["ctx"]["error"]
        message = str(cause)
        if isinstance(cause, FieldRefused):
            place = field_path([*error["loc"], error["input"]])
    elif error["type"] == "missing":
        message = "it is required"
    else:
        expected = {"model_type": "should be a mapping", "tuple_type": "should be a list"}
        wording = expected.get(error["type"], error["msg"].removeprefix("Input "))
        message = f"{wording}, not {_BRIEF.repr(error['input'])}"
    return Fault(place, f"{field}: {message}" if field else message)


def in_manifest(document: Document) -> Iterator[FoundConfiguration]:
    """Each Configuration that a manifest is or holds, validated."""
    if document.group == f"config.{names.GROUP}":
        data = quote_fractions(document.data)
        configuration, faults = validate(data)
        findings = [document.finding(fault.message, fault.severity, fault.field) for fault in faults]
        yield FoundConfiguration(None, data, configuration, findings)
    for section, key in embedded(document.data):
        path = field_path([section, key])
        try:
            data = parse_data(document.data[section][key], path)
        except ConfigurationError as error:
            yield FoundConfiguration((section, key), None, None, [document.error(str(error))])
            continue
        configuration, faults = validate(data)
        findings = [document.finding(f"{path}: {fault.message}", fault.severity) for fault in faults]
        yield FoundConfiguration((section, key), data, configuration, findings)
