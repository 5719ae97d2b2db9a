"""Reads a question from a request's path, and lists for discovery what is served."""

import re
from collections.abc import Iterator, Mapping

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import RESOURCES, VERSIONS, Question, Resource

_PATH = re.compile(
    r"/apis/(?P<group>[^/]+)/(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+)(?:/(?P<subresource>[^/]+))?)?"
)


def question_at(path: str, query: Mapping[str, str]) -> Question | None:
    """Return the question that a decoded path asks, or None if it is of no resource of ours. It may lack its name."""
    found = _PATH.fullmatch(path)
    if found is None or found["version"] not in VERSIONS.get(found["group"], ()):
        return None
    asked = (found["group"], found["plural"], found["subresource"] or "", found["namespace"] is not None)
    for resource in RESOURCES:
        if asked == (resource.group, resource.plural, resource.subresource, resource.namespaced):
            return Question(resource, found["namespace"] or "", found["name"] or "", query, version=found["version"])
    return None


def discovery() -> dict[str, Json]:
    """Return each APIResourceList by its path. They declare neither list nor watch, so no controller comes to ask."""
    documents = {}
    for group, versions in VERSIONS.items():
        entries = [entry for resource in RESOURCES if resource.group == group for entry in _entries(resource)]
        for version in versions:
            listing = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": f"{group}/{version}"}
            documents[f"/apis/{group}/{version}"] = listing | {"resources": entries}
    return documents


def _entries(resource: Resource) -> Iterator[Json]:
    entry = {"name": resource.rbac_name, "namespaced": resource.namespaced, "kind": resource.kind}
    entry["verbs"] = [resource.verb]
    if resource.subresource:
        parent = {"clusterqueues": "ClusterQueue", "localqueues": "LocalQueue"}[resource.plural]
        yield entry | {"name": resource.plural, "singularName": parent.lower(), "kind": parent, "verbs": []}
        yield entry | {"singularName": ""}
    else:
        short_names = [resource.short_name] if resource.short_name else []
        yield entry | {"singularName": resource.kind.lower(), "shortNames": short_names}
