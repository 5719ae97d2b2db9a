"""What the parts of the Configuration are made of: a strict base, durations and addresses."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from tidegate.api.spelling import nearest

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_TERM = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h)")
_DURATION = re.compile(f"^(({_TERM.pattern})+|0)$")
_CENTURY = 100 * 365 * 24 * 3600


class Settings(BaseModel):
    """One section of the file. It refuses every field that it would not act on."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    # Fields that Kueue has, each with the feature that it asks for and Tidegate lacks.
    unsupported: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        others = {key: value for key, value in given.items() if key not in known and key not in cls.model_fields}
        faults = [cls._fault(str(key), known) for key, value in others.items() if value or key not in cls.unsupported]
        if faults:
            raise ValueError("; ".join(faults))
        return {key: value for key, value in given.items() if key not in others}

    @classmethod
    def _fault(cls, key: str, known: list[str]) -> str:
        if key in cls.unsupported:
            return f"{key} asks for {cls.unsupported[key]}, which Tidegate does not support"
        meant = nearest(key, known)
        hint = f"did you mean {meant}?" if meant else f"the fields are {', '.join(known)}"
        return f"unknown field {key!r} ({hint})"


def _seconds(given: Any) -> Any:
    if isinstance(given, float) and 0 <= given <= _CENTURY:  # from code; a file has to name its unit
        return given
    if not _DURATION.fullmatch(str(given)):
        raise ValueError(f"{given!r} is not a duration such as 90s, 10m or 1h30m")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in _TERM.findall(str(given)))
    if seconds > _CENTURY:
        raise ValueError(f"{given!r} is more than 100 years")
    return seconds


Seconds = Annotated[float, BeforeValidator(_seconds), WithJsonSchema({"type": "string", "pattern": _DURATION.pattern})]


class Address(NamedTuple):
    host: str | None  # None is every interface
    port: int


def parse_address(text: str) -> Address | None:
    """`host:port` or `:port`. "0" turns the listener off."""
    if text == "0":
        return None
    host, colon, port = text.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536):
        raise ValueError(f"{text!r} is not an address such as :8080 or 127.0.0.1:8080")
    return Address(host.strip("[]") or None, int(port))


def _checked_address(text: str) -> str:
    parse_address(text)
    return text


BindAddress = Annotated[str, AfterValidator(_checked_address)]
