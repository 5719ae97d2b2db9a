"""What can be asked of the controller, and under which path of the API server."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple
from urllib.parse import quote

GROUP = "visibility.tidegate.dev"
KUEUE_GROUP = "visibility.kueue.x-k8s.io"
VERSIONS = {GROUP: ("v1beta1",), KUEUE_GROUP: ("v1beta2", "v1beta1")}  # the preferred one first

# The reasons of two refusals. With these, as with BadRequest, it is no use to work the answer out elsewhere.
NO_SUCH_THING = "NoSuchThing"
HIDDEN = "Hidden"


class Resource(NamedTuple):
    """One kind of question."""

    group: str
    plural: str
    kind: str  # of the answer
    verb: str = "get"
    subresource: str = ""
    namespaced: bool = True
    short_name: str = ""

    @property
    def rbac_name(self) -> str:
        return f"{self.plural}/{self.subresource}" if self.subresource else self.plural

    @property
    def method(self) -> str:
        return "GET" if self.verb == "get" else "POST"


STATUS = Resource(GROUP, "queuestatuses", "QueueStatus", short_name="status")
WHY = Resource(GROUP, "whys", "Why")
FIT = Resource(GROUP, "fits", "Fit", verb="create")
USAGE = Resource(GROUP, "usages", "Usage")
RACKS = Resource(GROUP, "racks", "Rack")
PAGE = Resource(GROUP, "pages", "Page")  # the views of the web page
PAGE_FORMAT = "1"  # it rises with any change to those views, which the page's scripts must match

_SUMMARY = "PendingWorkloadsSummary"
CLUSTER_QUEUE_LINE = Resource(KUEUE_GROUP, "clusterqueues", _SUMMARY, subresource="pendingworkloads", namespaced=False)
LOCAL_QUEUE_LINE = Resource(KUEUE_GROUP, "localqueues", _SUMMARY, subresource="pendingworkloads")

RESOURCES = (STATUS, WHY, FIT, USAGE, RACKS, PAGE, CLUSTER_QUEUE_LINE, LOCAL_QUEUE_LINE)

# As in the rest of Kubernetes' API, this asks for an answer that may be a little old, and so is cheap.
RECENT = MappingProxyType({"resourceVersion": "0"})


def is_namespace(text: str) -> bool:
    """Whether the text could be a namespace's name, and so is safe as a step of a path."""
    return re.fullmatch(r"[-a-z0-9]{1,63}", text) is not None


class Question(NamedTuple):
    """One request. The asker's rights in `namespace` decide whether it may be asked."""

    resource: Resource
    namespace: str
    name: str = ""
    query: Mapping[str, str] = MappingProxyType({})
    body: bytes = b""
    version: str = ""  # of the API; by default the preferred one

    @property
    def api_version(self) -> str:
        group = self.resource.group
        return f"{group}/{self.version or VERSIONS[group][0]}"

    @property
    def path(self) -> str:
        """The path, with a colon for each slash of the name."""
        scope = ("namespaces", self.namespace) if self.resource.namespaced else ()
        steps = (*scope, self.resource.plural, self.name.replace("/", ":"), self.resource.subresource)
        return f"/apis/{self.api_version}/" + "/".join(quote(step, safe=":,") for step in steps if step)

    @property
    def job_name(self) -> str:
        """The job that it is about, as [NAMESPACE/][KIND/]NAME, or ""."""
        if self.resource == WHY:
            return self.name.replace(":", "/")
        if self.resource == PAGE and self.name == "job":
            return self.query.get("name", "")
        return ""

    @property
    def may_be_old(self) -> bool:
        return RECENT.items() <= self.query.items()
