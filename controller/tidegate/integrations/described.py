"""The GenericJob for any kind that has a description. It knows no kind by name."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from tidegate.api import names
from tidegate.api.codec import field_path
from tidegate.api.description import Description, Rule, all_hold
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.kinds import BY_MODEL
from tidegate.api.meta import Condition, Unstructured
from tidegate.api.paths import parse_path, value_at, with_value
from tidegate.api.pod import PodTemplate
from tidegate.api.timestamps import latest
from tidegate.api.validation.syntax import repeat_faults, short_name_faults
from tidegate.api.workload import MAX_POD_SETS, PodSet
from tidegate.api.writes import Step, Write, merge_patch, merged, patch
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.described_children import renewal
from tidegate.integrations.described_leftovers import delete_stranded_pods, replace_suspended_children
from tidegate.integrations.described_minimum import bounds_on, minimum_faults
from tidegate.integrations.described_pod_sets import FoundPodSet, find_pod_sets
from tidegate.integrations.described_progress import JobProgress
from tidegate.integrations.generic import (
    ChosenPods,
    JobContext,
    JobPodSet,
    PodCounts,
    PodSetInfo,
    StopChoice,
    SuspendableJob,
    read_flag,
    wanted_parallelism_patch,
)
from tidegate.integrations.pod_templates import (
    has_pod_set_info,
    inject_pod_set_info,
    mutable_parts,
    parse_template,
    queued_template_faults,
    remove_pod_set_info,
)

_LONGEST_MESSAGE = 1024
SHRINKING_NOTE = ("metadata", "annotations", names.SHRINKING_ANNOTATION)
_NO_PODS = JobPodSet(names.MAIN_POD_SET, 0, 0, PodTemplate(), {"spec": {}})


class DescribedJob(SuspendableJob):
    stops_its_pods = False

    def __init__(self, description: Description, source: Unstructured) -> None:
        super().__init__(source)
        self.description = description
        self.kind = BY_MODEL[type(source)]
        metadata = {"labels": source.metadata.labels, "annotations": source.metadata.annotations}
        self.data: Json = {"metadata": metadata, "spec": source.spec, "status": source.status}
        self.suspend_path = parse_path(description.suspend)
        self.suspended = value_at(self.data, self.suspend_path) is True
        self.exemption = next(_reasons(description.leave_alone, self.data), "")

        self._faults: list[str] = []
        self.found = find_pod_sets(description, self.data, self._faults)
        self.elastic_set = self._choose_elastic()
        if self.elastic_set:
            self.elastic = self.found.index(self.elastic_set)
        else:
            self.minimum = None
            self.wanted_parallelism = None
        self.pod_sets = tuple(map(self._pod_set, self.found)) or (_NO_PODS,)
        self.has_run = not self.suspended or any(has_pod_set_info(pods.template) for pods in self.pod_sets)
        self._read_elasticity()

        self.succeeded = description.succeeded is not None and all_hold(description.succeeded, self.data)
        self.outcome = self._outcome()

    def _read_elasticity(self) -> None:
        elastic = self.elastic_set.described.elastic if self.elastic_set else None
        if not (elastic and elastic.resizes and self.minimum):
            return
        self.has_ranks = elastic.ranks
        if elastic.pods_to_stop:
            self.stop_choice = StopChoice.OURS
        elif elastic.ranks:
            self.stop_choice = StopChoice.HIGHEST_INDEXES
        if elastic.ranks and self._progress and not self.suspended:
            self.size_is_final = self._progress.has_successes()
        wants_resizing = read_flag(self.metadata.annotations.get(names.RESIZE_ANNOTATION))
        if wants_resizing is None:
            wants_resizing = all_hold(elastic.resizes_when, self.data)
        self.resizable = wants_resizing and not self.size_is_final

    def _choose_elastic(self) -> FoundPodSet | None:
        """The pod set that a minimum is for: the only one that could be, or the one that the annotation names."""
        chosen = self.metadata.annotations.get(names.ELASTIC_POD_SET_ANNOTATION, "").lower()
        able = [pods for pods in self.found if pods.can_be_elastic and chosen in ("", pods.name)]
        if len(able) == 1 and able[0].pods_per_replica == 1:
            return able[0]
        return None

    def _pod_set(self, found: FoundPodSet) -> JobPodSet:
        template, fault = parse_template(found.charged_template)
        if fault:
            self._faults.append(f"{field_path(found.template_path)}: {fault}")
        current = found.replicas * found.pods_per_replica
        wanted = current
        if found is self.elastic_set and self.wanted_parallelism is not None:
            wanted = self.wanted_parallelism
        return JobPodSet(found.name, wanted, current, template, found.charged_template)

    def _outcome(self) -> Condition | None:
        description = self.description
        tests = description.succeeded if self.succeeded else description.failed
        if tests is None or not all_hold(tests, self.data):
            return None
        messages = [value_at(test.true_condition(self.data), ("message",)) for test in tests]
        if description.message:
            messages.append(value_at(self.data, parse_path(description.message)))
        messages.append(f"The {self.kind.kind} has ended")
        message = next(str(each) for each in messages if each)[:_LONGEST_MESSAGE]
        return Condition(type="Succeeded" if self.succeeded else "Failed", status="True", message=message)

    @property
    def ended_at(self) -> float:
        description = self.description
        if not self.outcome:
            return 0
        if description.ended_at:
            return latest([value_at(self.data, parse_path(description.ended_at))])
        tests = description.succeeded if self.succeeded else description.failed
        return latest(value_at(test.true_condition(self.data), ("lastTransitionTime",)) for test in tests or ())

    @property
    def is_service(self) -> bool:
        return self.description.succeeded is None

    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> list[Write]:
        renewals = self._renew_children(context, infos)
        if renewals:
            return renewals
        data = with_value(self.data, self.suspend_path, False)
        for found, pods, info in zip(self.found, self.pod_sets, infos, strict=True):
            started = merged(found.template, inject_pod_set_info(pods.template, info.updates))
            data = with_value(data, found.template_path, started)
        if self.minimum:
            size = min(self.size, infos[self.elastic].granted)
            write = self._write(self._sized(data, size), wanted=self.size)
        else:
            write = self._write(self._sized(data, self.size), wanted=None)
        return [write._replace(adds_pods=True)]

    def _renew_children(self, context: JobContext, infos: Sequence[PodSetInfo]) -> list[Write]:
        """Mend or delete the suspended children that would run other pods than were admitted."""
        described = self.description.children
        if described is None:
            return []
        indexes = {found.name: index for index, found in enumerate(self.found)}
        writes = []
        for child in context.children:
            name = described.pod_set or child.metadata.labels.get(described.pod_set_label or "", "")
            index = indexes.get(name.lower())
            if index is not None and isinstance(child, BatchJob):
                pods = self.pod_sets[index]._replace(current=self.found[index].pods_per_replica)
                writes.append(renewal(child, pods, infos[index], context))
        return [write for write in writes if write]

    def own_step(self, context: JobContext) -> Step | None:
        if names.SHRINKING_ANNOTATION in self.metadata.annotations and not context.has_pods_to_stop():
            return context.once_counted(lambda pods: not pods.stopping, self._forget_stopped_pods)
        children = self.description.children
        if children is None or not children.stay_suspended:
            return None
        has_started = context.has("Admitted") and not self.suspended and not self.was_found_running
        if not has_started or context.has("Evicted"):
            return None
        return replace_suspended_children(context, self)

    def resize(self, granted: int) -> list[Write]:
        current = self.pod_sets[self.elastic].current
        size = self._replicas_for(granted)
        if size == current:
            return []
        write = self._write(self._sized(self.data, size), wanted=self.size)
        return [write._replace(adds_pods=size > current)]

    def shrink(self, pods: ChosenPods) -> list[Write]:
        # KubeRay takes a pod that is stopping for one that runs, unless it is named.
        named = sorted([*(pod.metadata.name for pod in pods.chosen), *(pod.name for pod in pods.stopping)])
        write = self._naming(named, self._sized(self.data, self._replicas_for(pods.target)))
        return [write] if write.body["spec"] else []

    def _forget_stopped_pods(self, counts: PodCounts) -> list[Write]:
        """End the shrink once the named pods are gone. One on a lost node may stay long after it no longer counts."""
        named = self.pods_to_stop if isinstance(self.pods_to_stop, list) else []
        running = (pod.metadata for pod in counts.running_pods)
        if any(pod.name in named for pod in (*running, *counts.stopping_pods)):
            return []
        return [self._naming(None, self.data)]

    @property
    def pods_to_stop(self) -> Any:
        """The list in which its operator is told which pods to stop, if it has one."""
        path = self.elastic_set.pods_to_stop_path if self.elastic_set else None
        return value_at(self.data, path) if path else None

    def _replicas_for(self, granted: int) -> int:
        if self.elastic_set is None:
            return self.pod_sets[self.elastic].current
        return max(min(granted, self.size), self.elastic_set.least_replicas)

    def _naming(self, pods: list[str] | None, data: Json) -> Write:
        """The patch to this spec, with these pods for the operator to stop. None ends the shrink."""
        path = self.elastic_set.pods_to_stop_path if self.elastic_set else None
        if path:
            data = with_value(data, path, pods or [])
        write = self._write(data, wanted=self.wanted_parallelism)
        note = None if pods is None else "true"
        return write._replace(body=with_value(write.body, SHRINKING_NOTE, note))

    def stop(self, cause: str) -> list[Write]:
        if not self.suspended:
            # Right for any version of the object, so it does not race the operator's status writes.
            body = with_value({"metadata": {"uid": self.metadata.uid}}, self.suspend_path, True)
            return [Write("patch", self.kind, self.metadata, body)]
        ignoring = self.description.ignores_suspend
        if ignoring and all_hold(ignoring.when, self.data):
            return [patch(self.kind, self.metadata, {"status": ignoring.set_status}, status=True)]
        return []

    def stop_step(self, context: JobContext, cause: str) -> Step | None:
        writes = self.stop(cause)
        if writes:
            return writes
        stranded = [name for name, tests in self.description.strands.items() if all_hold(tests, self.data)]
        if stranded:
            return delete_stranded_pods(context, stranded)
        return None

    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        data = self._sized(self.data, self.size)
        for index, (found, pods) in enumerate(zip(self.found, self.pod_sets, strict=False)):
            if has_pod_set_info(pods.template):
                original = originals[index] if originals else None
                removal = remove_pod_set_info(pods.template, original)
                data = with_value(data, found.template_path, _tidied(merged(found.template, removal)))
        if data is self.data and names.WANTED_PARALLELISM_ANNOTATION not in self.metadata.annotations:
            return []
        return [self._write(data, wanted=None)]

    def _sized(self, data: Json, size: int) -> Any:
        """The data with that many replicas of the elastic pod set."""
        if self.elastic_set is None or size == self.pod_sets[self.elastic].current:
            return data
        return with_value(data, self.elastic_set.replicas_path, size)

    def _write(self, data: Json, wanted: int | None) -> Write:
        """The patch to this spec. It replaces a changed list whole, which is safe as it names the version."""
        body = wanted_parallelism_patch(wanted) | {"spec": merge_patch(self.data["spec"], data["spec"])}
        return patch(self.kind, self.metadata, body)

    def work_left(self, size: int, pod_set: int) -> int:
        if not self.found:
            return size
        found = self.found[min(pod_set, len(self.found) - 1)]
        left = min(size, found.most_pods)
        if self._progress is None or found is self.elastic_set:
            return left
        done = self._progress.done_for_good(found)
        if not done:
            return left
        return min(left, max(0, found.replicas - done) * found.pods_per_replica)

    def pods_ready(self, needed: int) -> bool:
        if not all_hold(self.description.ready, self.data):
            return False
        if self._progress is None:
            return True
        for found in self._progress.due():
            replicas = needed if found is self.elastic_set else found.replicas
            if self._progress.started(found) < min(replicas, found.most_replicas):
                return False
        return True

    @property
    def stage(self) -> str:
        if self._progress is None or not self._progress.has_stages:
            return ""
        return ", ".join(found.name for found in self._progress.due())

    @cached_property
    def _progress(self) -> JobProgress | None:
        described = self.description.progress
        if described is None:
            return None
        return JobProgress(described, self.data, self.found)

    def rank_labels(self, pod_set: int) -> Json:
        if not self.found:
            return {}
        found = self.found[pod_set]
        labels: Json = {}
        if found.described.index_label:
            labels["podIndexLabel"] = found.described.index_label
        if found.described.replica_index_label:
            labels["subGroupIndexLabel"] = found.described.replica_index_label
            labels["subGroupCount"] = found.replicas
        return labels

    def first_index(self, pods: PodSet) -> int:
        for found in self.found:
            tests = found.described.indexed_from_one.get(pods.name)
            if found.name == pods.name and tests and all_hold(tests, self.data):
                return 1
        return 0

    def status_agrees(self, running: int) -> bool:
        return running > 0 or self.description.active is None or not all_hold(self.description.active, self.data)

    @property
    def least_minimum(self) -> int | None:
        if self.elastic_set is None:
            return None
        return max([1, *bounds_on(self.elastic_set, self.data).values()])

    @property
    def templates(self) -> dict[str, PodTemplate]:
        pairs = zip(self.found, self.pod_sets, strict=False)
        return {field_path(found.template_path): pods.template for found, pods in pairs}

    @property
    def pod_priority_class(self) -> str:
        if self.description.priority_class:
            given = value_at(self.data, parse_path(self.description.priority_class))
            if given and isinstance(given, str):
                return given
        return super().pod_priority_class

    def faults(self) -> list[str]:
        refusals = _reasons(self.description.refuse, self.data)
        return [
            *super().faults(),
            *refusals,
            *self._faults,
            *self._pod_set_faults(),
            *minimum_faults(self, self.found, self.elastic_set, self.data),
        ]

    def warnings(self) -> list[str]:
        return [*_reasons(self.description.warn, self.data)]

    def _pod_set_faults(self) -> Iterator[str]:
        if not 1 <= len(self.found) <= MAX_POD_SETS:
            first = self.description.pod_sets[0]
            place = "spec"
            if not self.found:
                place = first.each or first.at or "spec"
            yield f"{place}: must give from 1 to {MAX_POD_SETS} pod sets, not {len(self.found)}"
        named = {found.field(found.described.name_from): found.name for found in self.found}
        yield from repeat_faults(named.items())
        for path, name in named.items():
            yield from short_name_faults(path, name)
        for found, pods in zip(self.found, self.pod_sets, strict=False):
            yield from queued_template_faults(field_path(found.template_path), pods.template, pods.raw_template)
            if pods.current > INT32_MAX:
                yield f"{field_path(found.place)}: asks for more than {INT32_MAX} pods"


def _tidied(template: Json) -> Json:
    """The template without the empty maps and lists that a restore leaves, so that it equals its manifest again."""
    for section, parts in mutable_parts(PodTemplate()).items():
        kept = {key: value for key, value in template.get(section, {}).items() if value or key not in parts}
        template = merged(template, {section: None})
        if kept:
            template[section] = kept
    return template


def _reasons(rules: Sequence[Rule], data: Json) -> Iterator[str]:
    """The rules that apply, each as "field: cause"."""
    return (f"{rule.when[0].path or 'status'}: {rule.because}" for rule in rules if all_hold(rule.when, data))
