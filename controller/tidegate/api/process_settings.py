"""The sections of the Configuration that shape the process: ports, certificates, the Lease and the client."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from tidegate.api.settings import BindAddress, Seconds, Settings

Name = Annotated[str, Field(pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", max_length=253)]
_Endpoint = Annotated[str, Field(pattern=r"^/?[-\w/]+$")]


class Webhook(Settings):
    host: str = ""
    port: int = Field(default=9443, ge=1, le=65535)
    cert_dir: str = "/tmp/k8s-webhook-server/serving-certs"


class InternalCertManagement(Settings):
    enable: bool = True
    webhook_service_name: Name = "tidegate-webhook"
    webhook_secret_name: Name = "tidegate-webhook-cert"


class Tls(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {
        "cipherSuites": "a choice of ciphers",
        "curvePreferences": "a choice of curves",
    }

    min_version: Literal["VersionTLS12", "VersionTLS13"] = "VersionTLS12"


class LocalQueueMetrics(Settings):
    unsupported: ClassVar[Mapping[str, str]] = dict.fromkeys(("enable", "localQueueSelector"), "metrics per LocalQueue")


class MetricsServer(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {"customLabels": "custom metric labels"}

    bind_address: BindAddress = ":8080"
    enable_cluster_queue_resources: bool = True
    local_queue_metrics: LocalQueueMetrics | None = None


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
    """Unless `qps` is above 0, only the API server's own flow control paces writes."""

    qps: float = Field(default=0, allow_inf_nan=False)
    burst: PositiveInt = 500
