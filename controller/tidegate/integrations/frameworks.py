"""The kinds that Tidegate knows, and those of them that a Configuration has it queue."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from tidegate.api import names
from tidegate.api.configuration import JOB_FRAMEWORK, Integrations
from tidegate.api.description import Description
from tidegate.api.kinds import JOB, Kind
from tidegate.api.meta import Object, OwnerReference
from tidegate.api.workload import Workload
from tidegate.integrations.batch_job_webhook import BatchJobs
from tidegate.integrations.described_webhook import Described
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.integration import Integration
from tidegate.integrations.pods import group_record
from tidegate.integrations.pods.serving import Deployments, StatefulSets
from tidegate.integrations.pods.webhook import Pods

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@cache
def built_in() -> dict[str, Integration]:
    """Every integration that ships with Tidegate, by its framework."""
    integrations = [BatchJobs(), Pods(), Deployments(), StatefulSets(), *map(Described, _descriptions())]
    return {each.framework: each for each in integrations}


def _descriptions() -> list[Description]:
    descriptions = []
    for file in sorted(files(__package__).joinpath("descriptions").iterdir(), key=str):
        if file.name.endswith(".yaml"):
            descriptions += [Description.model_validate(each) for each in yaml.load(file.read_bytes(), _LOADER)]
    return descriptions


class Frameworks:
    """The enabled integrations. Jobs are always among them, and come first.

    A kind through which others run their pods, such as Job or RayCluster, is watched even if it is not queued.
    """

    def __init__(self, settings: Integrations | None = None) -> None:
        settings = settings or Integrations()
        described = {each.framework: Described(each) for each in settings.descriptions}
        known = {name: each for name, each in built_in().items() if name not in described} | described
        listed = [name for name in settings.listed if name in known]
        queued = set(described)
        if settings.is_listed:
            for name in listed:
                queued.update((name, *known[name].needs))
        else:
            queued.update(known)
        children: set[str] = set()
        for name in queued:
            children.update(child for child in known[name].child_frameworks if child in known)
        self.enabled = [each for name, each in known.items() if name in (*queued, *children, JOB_FRAMEWORK)]
        self._only_watched = {known[name].kind for name in children - queued}
        self.watched = [each for each in self.enabled if each.watched]
        self.by_kind: dict[Kind[Any], Integration] = {each.kind: each for each in self.enabled}
        self.by_model = {each.kind.model: each for each in self.enabled}
        self.by_name = {(each.kind.group, each.kind.kind): each for each in self.enabled}
        self.queues_jobs = not settings.listed or JOB_FRAMEWORK in settings.listed
        # The `default` LocalQueue and `manageJobsWithoutQueueName` reach only these.
        self.listed = {known[name].kind for name in listed}
        if self.queues_jobs:
            self.listed.add(JOB)
        self.lacking = [name for name in (*settings.listed, *settings.external_frameworks) if name not in known]
        self._owners = {(each.kind.group, each.kind.kind) for each in self.watched}

    def queues(self, kind: Kind[Any]) -> bool:
        """Whether the objects of an enabled kind can be queued."""
        if kind is JOB:
            return self.queues_jobs
        return kind not in self._only_watched

    def why_not_queued(self, api_version: str, kind: str) -> str:
        """Why the objects of a kind are left alone, or "" if it is enabled."""
        name = api_version.rpartition("/")[0], kind
        enabled = self.by_name.get(name)
        if enabled and self.queues(enabled.kind):
            ours = enabled.kind.api_version
            if ours == api_version:
                return ""
            return f"Tidegate queues this kind only if the cluster serves it as {ours}"
        for framework, each in built_in().items():
            if (each.kind.group, each.kind.kind) == name:
                return f"integrations.frameworks does not list {framework}"
        return "Tidegate does not queue this kind"

    def grouped(self, objects: Iterable[Object]) -> list[list[Object]]:
        """The objects of the enabled kinds, with those that make up one job together, in the order of the first."""
        groups: dict[str | int, list[Object]] = {}
        for index, obj in enumerate(objects):
            if type(obj) in self.by_model:
                groups.setdefault(self._pod_group_of(obj) or index, []).append(obj)
        return [*groups.values()]

    def read(self, objects: Sequence[Object]) -> GenericJob:
        """Read one item of `grouped`."""
        integration = self.by_model[type(objects[0])]
        if self._pod_group_of(objects[0]):
            return integration.read_group(objects)
        return integration.read(objects[0])

    def _pod_group_of(self, obj: Object) -> str:
        if type(obj) is not Pods.kind.model:
            return ""
        return self.by_model[type(obj)].group_of(obj)

    def overlook(self, kind: Kind[Any]) -> None:
        """Take the Workloads of this kind for ones without a job, for a reader who may not see its objects."""
        self._owners.discard((kind.group, kind.kind))

    def of_owner(self, owner: OwnerReference) -> Integration | None:
        """The integration that watches the owner's kind."""
        name = owner.group, owner.kind
        return self.by_name[name] if name in self._owners else None

    def kind_of(self, owner: OwnerReference) -> Kind[Any]:
        """The kind of an owner that `owner_of` has returned."""
        return self.by_name[owner.group, owner.kind].kind

    def owner_of(self, workload: Workload) -> OwnerReference | None:
        """The reference to the Workload's job, if that is of a watched kind."""
        for owner in workload.metadata.owner_references:
            if (owner.group, owner.kind) in self._owners:
                return owner
        return None

    def job_uid_of(self, workload: Workload) -> str:
        """The uid of the job that the Workload serves or served, or "". Orphaning leaves only the label."""
        owner = self.owner_of(workload)
        if owner:
            return self.by_name[owner.group, owner.kind].job_uid(workload, owner)
        if workload.metadata.owner_references:
            return ""
        return workload.metadata.labels.get(names.JOB_UID_LABEL, "")

    def kept_until(self, workload: Workload) -> float | None:
        """Until when the Workload is to outlive its job, or None if its kind keeps none."""
        return group_record.kept_until(workload)

    def named(self, given: str) -> Integration | None:
        """The integration of a kind as kubectl names it: `jobset`, `jobsets`, `jobset.jobset.x-k8s.io` or `sts`."""
        word, _, group = given.lower().partition(".")
        for each in self.enabled:
            kind = each.kind
            version = kind.api_version.rpartition("/")[2]
            words = kind.kind.lower(), kind.plural, each.short_name
            if word and word in words and group in ("", kind.group, f"{version}.{kind.group}"):
                return each
        return None
