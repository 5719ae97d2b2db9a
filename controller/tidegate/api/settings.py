"""The Configuration's strict base class, and its sections on ports, certificates, the Lease and the client."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from tidegate.api.codec import parse
from tidegate.api.meta import LabelSelector
from tidegate.api.spelling import nearest
from tidegate.api.tls_names import CURVES, TLS_12_SUITES, TLS_13_SUITES

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_TERM = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h)")
_DURATION = re.compile(f"^(({_TERM.pattern})+|0)$")
_CENTURY = 100 * 365 * 24 * 3600


class FieldRefused(ValueError):
    """A section has a field that is unknown or unsupported. The error's input is that field's name."""


class Settings(BaseModel):
    """One section of the file. It refuses every field that it would not act on."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    # Fields that Kueue has, each with the feature that it asks for and Tidegate lacks.
    unsupported: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="wrap")
    @classmethod
    def _name_every_fault(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Refuse unknown and unsupported fields, in one error with the faults of the other fields."""
        if not isinstance(given, dict):
            return validate(given)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        others = {key: value for key, value in given.items() if key not in known and key not in cls.model_fields}
        refused = [str(key) for key, value in others.items() if value or key not in cls.unsupported]
        faults: list[Any] = [
            {"type": "value_error", "input": key, "ctx": {"error": FieldRefused(cls._fault(key, known))}}
            for key in refused
        ]
        try:
            made = validate({key: value for key, value in given.items() if key not in others})
        except ValidationError as error:
            faults += error.errors()
        if faults:
            raise ValidationError.from_exception_data(cls.__name__, faults)
        return made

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
    """Parse `host:port` or `:port`. "0", which turns the listener off, gives None."""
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


Name = Annotated[str, Field(pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", max_length=253)]
_Endpoint = Annotated[str, Field(pattern=r"^/?[-\w/]+$")]


class Webhook(Settings):
    host: str = ""
    port: int = Field(default=9443, ge=1, le=65535)
    cert_dir: str = "/tmp/k8s-webhook-server/serving-certs"


class VisibilityServer(Settings):
    bind_address: str = ""  # a host; empty is every interface
    bind_port: int = Field(default=8082, ge=1, le=65535)


class InternalCertManagement(Settings):
    enable: bool = True
    webhook_service_name: Name = "tidegate-webhook"
    webhook_secret_name: Name = "tidegate-webhook-cert"


class Tls(Settings):
    """What every TLS listener accepts. An empty list leaves the choice to Python's ssl."""

    min_version: Literal["VersionTLS12", "VersionTLS13"] = "VersionTLS12"
    cipher_suites: tuple[str, ...] = ()
    curve_preferences: tuple[int, ...] = ()

    @property
    def tls_12_suites(self) -> list[str]:
        return [suite for suite in self.cipher_suites if suite in TLS_12_SUITES]

    @field_validator("cipher_suites")
    @classmethod
    def _suites_can_be_chosen(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        for suite in given:
            if suite not in TLS_12_SUITES and suite not in TLS_13_SUITES:
                known = ", ".join(TLS_12_SUITES)
                raise ValueError(f"{suite!r} is unknown or too weak; the suites of TLS 1.2 are {known}")
        left_out = TLS_13_SUITES.difference(given)
        if left_out and left_out != TLS_13_SUITES:
            named = " or ".join(sorted(left_out))
            raise ValueError(f"Python's ssl cannot turn off {named}: list all three suites of TLS 1.3, or none")
        return given

    @field_validator("curve_preferences")
    @classmethod
    def _curve_can_be_chosen(cls, given: tuple[int, ...]) -> tuple[int, ...]:
        for curve in given:
            if curve not in CURVES:
                known = ", ".join(f"{number} ({name})" for number, name in CURVES.items())
                raise ValueError(f"Python's ssl cannot choose the curve {curve}; it can choose {known}")
        if len(given) > 1:
            raise ValueError("Python's ssl can be limited to one curve, but not to several: list one, or none")
        return given

    @model_validator(mode="after")
    def _suites_match_the_version(self) -> Self:
        allows_tls_12 = self.min_version == "VersionTLS12"
        if self.tls_12_suites and not allows_tls_12:
            raise ValueError("cipherSuites has suites of TLS 1.2, which minVersion turns off")
        if self.cipher_suites and allows_tls_12 and not self.tls_12_suites:
            raise ValueError("cipherSuites has no suite of TLS 1.2: add one, or set minVersion to VersionTLS13")
        return self


class SelectorRequirement(Settings):
    key: str = Field(min_length=1)
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        takes_values = self.operator in ("In", "NotIn")
        if takes_values and not self.values:
            raise ValueError(f"the operator {self.operator} needs values")
        if self.values and not takes_values:
            raise ValueError(f"the operator {self.operator} takes no values")
        return self


class Selector(Settings):
    """A label selector that, unlike one read from the cluster, refuses a misspelt field."""

    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: tuple[SelectorRequirement, ...] = ()

    @cached_property
    def parsed(self) -> LabelSelector:
        return parse(LabelSelector, self.model_dump(mode="json", by_alias=True))


class LocalQueueMetrics(Settings):
    enable: bool = True
    local_queue_selector: Selector | None = None

    def selects(self, labels: Mapping[str, str]) -> bool:
        """Whether a LocalQueue with these labels has metrics."""
        selector = self.local_queue_selector
        return self.enable and (selector is None or selector.parsed.matches(labels))


class MetricsServer(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {"customLabels": "custom metric labels"}

    bind_address: BindAddress = ":8080"
    secure: bool = False  # TLS, and only for those whom the API server allows; the chart turns it on
    enable_cluster_queue_resources: bool = True
    local_queue_metrics: LocalQueueMetrics | None = None

    @cached_property
    def by_local_queue(self) -> LocalQueueMetrics:
        return self.local_queue_metrics or LocalQueueMetrics()


class Health(Settings):
    health_probe_bind_address: BindAddress = ":8081"
    readiness_endpoint_name: _Endpoint = "readyz"
    liveness_endpoint_name: _Endpoint = "healthz"


class LeaderElection(Settings):
    leader_elect: bool = True
    resource_lock: Literal["leases"] = "leases"
    resource_name: Name = "tidegate"
    resource_namespace: Name | None = None
    lease_duration: Seconds = 15.0
    renew_deadline: Seconds = 10.0
    retry_period: Seconds = 2.0

    @model_validator(mode="after")
    def _leave_time_to_stop(self) -> Self:
        if not self.lease_duration > self.renew_deadline > self.retry_period > 0:
            raise ValueError("leaseDuration must be above renewDeadline, that above retryPeriod, and that above 0")
        return self


class ControllerTuning(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {"cacheSyncTimeout": "a limit on the time of the first list"}

    # Kueue's chart ships this. It counts worker threads, and there are none here for it to change.
    group_kind_concurrency: dict[str, NonNegativeInt] = Field(default_factory=dict)


class ClientConnection(Settings):
    """The client's rate limit. Unless `qps` is above 0, only the API server's own flow control paces writes."""

    qps: float = Field(default=0, allow_inf_nan=False)
    burst: PositiveInt = 500
