"""The APIServices, which have the API server pass questions on to us. The chart's are made from these."""

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import VERSIONS

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
API_SERVICE_NAMES = tuple(f"{version}.{group}" for group, versions in VERSIONS.items() for version in versions)
FRONT_PROXY_CONFIG_MAP = "extension-apiserver-authentication"  # in kube-system

# Below that of CRDs, so that for kubectl `clusterqueues` stays the name of the real ones.
_GROUP_PRIORITY = 100
_VERSION_PRIORITY = 100


def api_services(metadata: Json, reach: Json) -> list[Json]:
    """Return the APIServices. `reach` has the fields of their spec that say where we are, and whom to trust there."""
    services = []
    for group, versions in VERSIONS.items():
        for rank, version in enumerate(versions):
            priorities = {"groupPriorityMinimum": _GROUP_PRIORITY, "versionPriority": _VERSION_PRIORITY - rank}
            services.append(
                {
                    "apiVersion": "apiregistration.k8s.io/v1",
                    "kind": "APIService",
                    "metadata": metadata | {"name": f"{version}.{group}"},
                    "spec": {"group": group, "version": version, **priorities, **reach},
                }
            )
    return services
