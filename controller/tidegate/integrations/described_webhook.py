"""The Integration of a described kind, and its review of an owner's write to a queued object."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tidegate.api import kinds, names
from tidegate.api.codec import dump, field_path
from tidegate.api.description import Description
from tidegate.api.meta import Unstructured
from tidegate.api.paths import parse_path, value_at, with_value
from tidegate.api.pod import PodSpec
from tidegate.api.quantity import parse_quantity
from tidegate.integrations import suspending
from tidegate.integrations.described import SHRINKING_NOTE, DescribedJob
from tidegate.integrations.described_pod_sets import FoundPodSet
from tidegate.integrations.generic import GenericJob, annotation
from tidegate.integrations.integration import Verdict
from tidegate.integrations.pod_templates import has_pod_set_info, mutable_parts
from tidegate.integrations.suspending import SuspendIntegration, fixed_while_running, how_to_stop

_CHARGED = ("containers", "initContainers", "resources", "overhead", "runtimeClassName")


class Described(SuspendIntegration[DescribedJob]):
    makes_jobs = guards_scale = patches_status = True

    def __init__(self, description: Description) -> None:
        self.description = description
        self.framework = description.framework
        self.kind = kinds.unstructured(description.api_version, description.kind, description.plural)
        children = description.children
        if children and children.framework:
            self.child_frameworks = (children.framework,)

    def read(self, source: Unstructured, earlier: GenericJob | None = None) -> DescribedJob:
        return DescribedJob(self.description, source)

    def review_queued(self, old: DescribedJob | None, new: DescribedJob, resizing: bool) -> Verdict:
        if old is None:
            return replace(suspending.review_creation(new, new.suspend_path, "replicas"), warnings=new.warnings())
        wanted = suspending.wanted_after(old, new)
        verdict = Verdict(faults=suspending.new_faults(old, new, wanted, "replicas"))
        if old.outcome:
            return verdict
        _keep_pod_set_info(old, new, verdict)
        if _elastic_name(old) != _elastic_name(new) and old.wanted_parallelism is not None:
            verdict.faults.append(fixed_while_running(annotation(names.ELASTIC_POD_SET_ANNOTATION), new))
        elif old.suspended:
            suspending.review_waiting(old, new, wanted, new.suspend_path, verdict)
        else:
            verdict.faults += suspending.identity_faults(old, new)
            verdict.faults += _raised_cap_faults(old, new)
            _review_running(old, new, wanted, resizing, verdict)
        return verdict


def _elastic_name(job: DescribedJob) -> str | None:
    return job.elastic_set.name if job.elastic_set else None


def _keep_pod_set_info(old: DescribedJob, new: DescribedJob, verdict: Verdict) -> None:
    """Put back what a write leaves out of the parts of a template that we added to, and refuse other changes there.

    They would be lost when the templates are restored.
    """
    started = {}
    for found, pods in zip(old.found, old.pod_sets, strict=False):
        if has_pod_set_info(pods.template):
            started[found.name] = found, pods.template
    for found, pods in zip(new.found, new.pod_sets, strict=False):
        if found.name not in started:
            continue
        was, template = started[found.name]
        if value_at(new.data, found.template_path) is None:  # the default, which we wrote out
            verdict.changes[found.template_path] = was.template
            continue
        kept = suspending.kept_parts(template, pods.template)
        after = mutable_parts(pods.template)
        verdict.changes |= {found.template_path + path: part for path, part in kept.items()}
        for section, parts in mutable_parts(template).items():
            for name, part in parts.items():
                if part != after[section][name] and (section, name) not in kept:
                    path = field_path((*found.template_path, section, name))
                    verdict.faults.append(fixed_while_running(path, new))


def _raised_cap_faults(old: DescribedJob, new: DescribedJob) -> Iterator[str]:
    """Refuse to let the operator run replicas that a cap has held back, since those have no quota."""
    before = {found.name: found for found in old.found}
    for found in new.found:
        was = before.get(found.name)
        if was and was.most_replicas < min(was.replicas, found.most_replicas):
            was_suspended = was.own_value(old.data, was.described.suspend) is True
            field = was.described.suspend if was_suspended else was.described.max_replicas
            yield fixed_while_running(found.field(field), new)


def _review_running(old: DescribedJob, new: DescribedJob, wanted: int, resizing: bool, verdict: Verdict) -> None:
    elastic = new.elastic_set if old.wanted_parallelism is not None else None
    if elastic:
        suspending.save_wanted(new, wanted, verdict)
        _review_size(old, new, elastic, wanted, resizing, verdict)
    else:
        suspending.save_wanted(new, None, verdict)
    changed = _needs_admission(old, new, elastic.name if elastic else "", verdict)
    if not changed:
        suspending.keep_running(new, new.suspend_path, verdict)
        return
    if not new.suspended:
        verdict.changes[new.suspend_path] = True
    kind = new.kind.kind
    verdict.warnings.append(f"the {kind} is stopped, and starts again once it has quota, as {changed} has changed")


def _review_size(
    old: DescribedJob, new: DescribedJob, elastic: FoundPodSet, wanted: int, resizing: bool, verdict: Verdict
) -> None:
    """Let the owner lower the replicas of a running job. Only a grant raises them."""
    kind = new.kind.kind
    path = field_path(elastic.replicas_path)
    if wanted != old.size and not (resizing and new.resizable):
        cause = f"this {kind} is not resized while it runs, so it must stay {old.size}"
        verdict.faults.append(f"{path}: {cause}; {how_to_stop(new.kind)}")
    elif wanted != old.size and not (wanted and old.size):
        verdict.faults.append(f"{path}: cannot change to or from 0 while the {kind} runs; {how_to_stop(new.kind)}")
    size = min(old.pod_sets[old.elastic].current, wanted)
    if size < elastic.least_replicas:
        verdict.faults.append(fixed_while_running(field_path(elastic.place), new))
        return
    is_ours = names.SHRINKING_ANNOTATION in old.metadata.annotations
    if elastic.pods_to_stop_path and (is_ours or not new.pods_to_stop):
        size = old.pod_sets[old.elastic].current  # the controller lowers it, and names the pods to stop
        if is_ours and old.pods_to_stop and not new.pods_to_stop:
            verdict.changes[elastic.pods_to_stop_path] = old.pods_to_stop
        if is_ours and names.SHRINKING_ANNOTATION not in new.metadata.annotations:
            verdict.changes[SHRINKING_NOTE] = "true"
    if size != new.pod_sets[new.elastic].current:
        verdict.changes[elastic.replicas_path] = size


def _needs_admission(old: DescribedJob, new: DescribedJob, elastic: str, verdict: Verdict) -> str:
    """Name what this write changes that could give the job pods beyond its grant, or return ""."""
    if [pods.name for pods in old.pod_sets] != [pods.name for pods in new.pod_sets]:
        return "the list of its pod sets"
    for before, after in zip(old.pod_sets, new.pod_sets, strict=True):
        if before.current != after.current and after.name != elastic:
            return f"the size of its pod set {after.name}"
        if _charge_and_nodes(before.template.spec) != _charge_and_nodes(after.template.spec):
            return f"the template of its pod set {after.name}"
    amended = with_value(new.data, new.suspend_path, value_at(old.data, old.suspend_path))
    for path, value in verdict.changes.items():
        amended = with_value(amended, path, value)
    for place in new.description.restarts_on:
        if _canonical(value_at(old.data, parse_path(place))) != _canonical(value_at(amended, parse_path(place))):
            return place
    return ""


def _charge_and_nodes(spec: PodSpec) -> object:
    parts = {key: value for key, value in dump(spec).items() if key in _CHARGED}
    return _canonical(parts), spec.required_node_terms


def _canonical(value: Any, key: str = "") -> Any:
    """The data without what only its spelling changes. An operator adds empty fields, and writes 0.5 as 500m."""
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in ("requests", "limits", "overhead"):
        with suppress(ValueError):
            return {name: parse_quantity(str(amount)) for name, amount in value.items()}
    plain = {name: _canonical(item, name) for name, item in value.items()}
    return {name: item for name, item in plain.items() if item}
