"""The GenericJob for any kind that has a description. It knows no kind by name."""

from collections.abc import Collection, Iterator, Sequence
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
from tidegate.api.workload import MAX_POD_SETS
from tidegate.api.writes import Write, merge_patch, merged, patch
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.described_children import renewal
from tidegate.integrations.described_pod_sets import FoundPodSet, find_pod_sets
from tidegate.integrations.described_progress import JobProgress
from tidegate.integrations.generic import (
    GenericJob,
    JobPodSet,
    PodSetInfo,
    StartFacts,
    annotation,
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
_NO_PODS = JobPodSet(names.MAIN_POD_SET, 0, 0, PodTemplate(), {"spec": {}})
_MINIMUM, _CHOICE = annotation(names.MIN_PARALLELISM_ANNOTATION), annotation(names.ELASTIC_POD_SET_ANNOTATION)


class DescribedJob(GenericJob):
    winding_down, stops_its_pods, active_pods, ready_pods = False, False, None, None

    def __init__(self, description: Description, source: Unstructured) -> None:
        super().__init__(source)
        self.description, self.kind, self._faults = description, BY_MODEL[type(source)], list[str]()
        metadata = {"labels": source.metadata.labels, "annotations": source.metadata.annotations}
        data = self.data = {"metadata": metadata, "spec": source.spec, "status": source.status}
        self.suspend_path = parse_path(description.suspend)
        self.suspended = value_at(data, self.suspend_path) is True
        self.exemption = next(_reasons(description.leave_alone, data), "")

        self.found = find_pod_sets(description, data, self._faults)
        self.elastic_set = self._choose_elastic()
        if self.elastic_set:
            self.elastic = self.found.index(self.elastic_set)
        else:
            self.minimum = self.wanted_parallelism = None
        self.pod_sets = tuple(map(self._pod_set, self.found)) or (_NO_PODS,)
        self.has_run = not self.suspended or any(has_pod_set_info(pods.template) for pods in self.pod_sets)

        elastic = self.elastic_set.described.elastic if self.elastic_set else None
        choice = read_flag(source.metadata.annotations.get(names.RESIZE_ANNOTATION))
        can_resize = bool(elastic and elastic.resizes and self.minimum)
        self.resizable = can_resize and (
            all_hold(elastic.resizes_when, data) if elastic and choice is None else bool(choice)
        )

        self.succeeded = description.succeeded is not None and all_hold(description.succeeded, data)
        self.outcome = self._outcome()

    def _choose_elastic(self) -> FoundPodSet | None:
        """The pod set that a minimum is for: the only one that could be, or the one that the annotation names."""
        chosen = self.metadata.annotations.get(names.ELASTIC_POD_SET_ANNOTATION, "").lower()
        able = [pods for pods in self.found if pods.can_be_elastic and chosen in ("", pods.name)]
        return able[0] if len(able) == 1 and able[0].pods_per_replica == 1 else None

    def _pod_set(self, found: FoundPodSet) -> JobPodSet:
        template, fault = parse_template(found.charged_template)
        self._faults += [f"{field_path(found.template_path)}: {fault}"] if fault else []
        current = found.replicas * found.pods_per_replica
        saved = self.wanted_parallelism if found is self.elastic_set else None
        return JobPodSet(found.name, current if saved is None else saved, current, template, found.charged_template)

    def _outcome(self) -> Condition | None:
        description = self.description
        tests = description.succeeded if self.succeeded else description.failed
        if tests is None or not all_hold(tests, self.data):
            return None
        messages = [value_at(test.true_condition(self.data), ("message",)) for test in tests]
        messages += [value_at(self.data, parse_path(description.message))] if description.message else []
        message = str(next(filter(None, messages), f"The {self.kind.kind} has ended"))[:_LONGEST_MESSAGE]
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

    def start(self, infos: Sequence[PodSetInfo]) -> list[Write]:
        if not self.suspended:
            return []
        data = with_value(self.data, self.suspend_path, False)
        for found, pods, info in zip(self.found, self.pod_sets, infos, strict=True):
            started = merged(found.template, inject_pod_set_info(pods.template, info.updates))
            data = with_value(data, found.template_path, started)
        if not self.minimum:
            return [self._write(self._sized(data, self.size), None)]
        return [self._write(self._sized(data, min(self.size, infos[self.elastic].granted)), self.size)]

    def resize(self, granted: int) -> list[Write]:
        current = self.pod_sets[self.elastic].current
        if not self.elastic_set or (size := max(min(granted, self.size), self.elastic_set.least_replicas)) == current:
            return []
        return [self._write(self._sized(self.data, size), self.size)._replace(adds_pods=size > current)]

    def stop(self) -> list[Write]:
        if not self.suspended:
            # Right for any version of the object, so it does not race the operator's status writes.
            body = with_value({"metadata": {"uid": self.metadata.uid}}, self.suspend_path, True)
            return [Write("patch", self.kind, self.metadata, body)]
        ignoring = self.description.ignores_suspend
        if ignoring and all_hold(ignoring.when, self.data):
            return [patch(self.kind, self.metadata, {"status": ignoring.set_status}, status=True)]
        return []

    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        data = self._sized(self.data, self.size)
        for index, (found, pods) in enumerate(zip(self.found, self.pod_sets, strict=False)):
            if has_pod_set_info(pods.template):
                removal = remove_pod_set_info(pods.template, originals[index] if originals else None)
                data = with_value(data, found.template_path, _tidied(merged(found.template, removal)))
        done = data is self.data and names.WANTED_PARALLELISM_ANNOTATION not in self.metadata.annotations
        return [] if done else [self._write(data, None)]

    def _sized(self, data: Json, size: int) -> Any:
        changes = self.elastic_set and size != self.pod_sets[self.elastic].current
        return with_value(data, self.elastic_set.replicas_path, size) if self.elastic_set and changes else data

    def _write(self, data: Json, wanted: int | None) -> Write:
        """The patch to this spec. It replaces a changed list whole, which is safe as it names the version."""
        body = wanted_parallelism_patch(wanted) | {"spec": merge_patch(self.data["spec"], data["spec"])}
        return patch(self.kind, self.metadata, body)

    def work_left(self, size: int, pod_set: int = 0) -> int:
        if not self.found:
            return size
        found = self.found[min(pod_set, len(self.found) - 1)]
        left = min(size, found.most_pods)
        done = self._progress.done_for_good(found) if self._progress else 0
        if not done or found is self.elastic_set:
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
        return JobProgress(described, self.data, self.found) if described else None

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

    @property
    def stranded_pod_sets(self) -> list[str]:
        if not self.suspended:
            return []
        return [name for name, tests in self.description.strands.items() if all_hold(tests, self.data)]

    @property
    def resumes_children(self) -> bool:
        children = self.description.children
        return children is None or not children.stay_suspended

    def renew_children(self, children: Collection[GenericJob], facts: StartFacts) -> list[Write]:
        described = self.description.children
        if described is None:
            return []
        indexes = {found.name: index for index, found in enumerate(self.found)}
        writes = []
        for child in children:
            name = described.pod_set or child.metadata.labels.get(described.pod_set_label or "", "")
            index = indexes.get(name.lower())
            if index is not None and isinstance(child, BatchJob):
                pods = self.pod_sets[index]._replace(current=self.found[index].pods_per_replica)
                writes.append(renewal(child, pods, facts.infos[index], facts))
        return [write for write in writes if write]

    def first_index(self, pod_set: str) -> int:
        tests = (found.described.indexed_from_one.get(pod_set) for found in self.found if found.name == pod_set)
        return int(any(each and all_hold(each, self.data) for each in tests))

    def status_agrees(self, running: int) -> bool:
        return running > 0 or self.description.active is None or not all_hold(self.description.active, self.data)

    @property
    def least_minimum(self) -> int | None:
        return max([1, *self._bounds().values()]) if self.elastic_set else None

    @property
    def templates(self) -> dict[str, PodTemplate]:
        return {field_path(f.template_path): p.template for f, p in zip(self.found, self.pod_sets, strict=False)}

    @property
    def pod_priority_class(self) -> str:
        path = self.description.priority_class
        given = value_at(self.data, parse_path(path)) if path else None
        return given if given and isinstance(given, str) else super().pod_priority_class

    def faults(self) -> list[str]:
        refusals = _reasons(self.description.refuse, self.data)
        return [*super().faults(), *refusals, *self._faults, *self._pod_set_faults(), *self._minimum_faults()]

    def warnings(self) -> list[str]:
        return [*_reasons(self.description.warn, self.data)]

    def _pod_set_faults(self) -> Iterator[str]:
        if not 1 <= len(self.found) <= MAX_POD_SETS:
            first = self.description.pod_sets[0]
            place = "spec" if self.found else first.each or first.at or "spec"
            yield f"{place}: must give from 1 to {MAX_POD_SETS} pod sets, not {len(self.found)}"
        named = {field_path(f.place + parse_path(f.described.name_from or "")): f.name for f in self.found}
        yield from repeat_faults(named.items())
        for path, name in named.items():
            yield from short_name_faults(path, name)
        for found, pods in zip(self.found, self.pod_sets, strict=False):
            yield from queued_template_faults(field_path(found.template_path), pods.template, pods.raw_template)
            if pods.current > INT32_MAX:
                yield f"{field_path(found.place)}: asks for more than {INT32_MAX} pods"

    def _minimum_faults(self) -> Iterator[str]:
        given, able = self.metadata.annotations, [pods for pods in self.found if pods.can_be_elastic]
        chosen, choices = given.get(names.ELASTIC_POD_SET_ANNOTATION, ""), ", ".join(pods.name for pods in able)
        if chosen and all(pods.name != chosen.lower() for pods in able):
            yield f"{_CHOICE}: {chosen[:64]!r} is not among the pod sets that can be elastic: {choices or 'none'}"
        elif self.elastic_set and self.minimum:
            yield from self._bound_faults(self.minimum)
        elif self.elastic_set or names.MIN_PARALLELISM_ANNOTATION not in given:
            return
        elif not able:
            yield f"{_MINIMUM}: no pod set of this {self.kind.kind} can run with fewer pods than it asks for"
        elif len(able) > 1 and not chosen:
            yield f"{_CHOICE}: must say which pod set the minimum is for: {choices}"
        else:
            yield f"{_MINIMUM}: a pod set whose replicas have several pods each cannot be elastic"

    def _bounds(self) -> dict[str, int]:
        """The operator's own lower bounds on the elastic pod set, by their paths."""
        if not (found := self.elastic_set) or not (elastic := found.described.elastic):
            return {}
        bounds = self._first_set(elastic.at_least, elastic.at_most)
        if found.least_replicas and found.described.min_replicas:
            bounds[field_path(found.place + parse_path(found.described.min_replicas))] = found.least_replicas
        return bounds

    def _first_set(self, *paths: str | None) -> dict[str, int]:
        """The first of these paths that leads to a number, with that number."""
        for path in filter(None, paths):
            value = value_at(self.data, parse_path(path))
            if isinstance(value, int):
                return {path: value}
        return {}

    def _bound_faults(self, minimum: int) -> Iterator[str]:
        for path, least in self._bounds().items():
            if minimum < least:
                yield f"{_MINIMUM}: {minimum} is below the {least} of {path}"
        elastic = self.elastic_set.described.elastic if self.elastic_set else None
        if not self.elastic_set or not elastic:
            return
        if elastic.at_most:
            wanted = max(self.size, self.elastic_set.replicas)
            for path, most in self._first_set(elastic.at_most, elastic.at_least).items():
                if wanted > most:
                    cause = f"must not be above the {most} of {path}, as no more can take part"
                    cure = "" if path == elastic.at_most else f"; set {elastic.at_most} too"
                    yield f"{field_path(self.elastic_set.replicas_path)}: {cause}{cure}"
        if not elastic.resizes and read_flag(self.metadata.annotations.get(names.RESIZE_ANNOTATION)):
            cause = f"a {self.kind.kind} can start with fewer pods, but its operator does not resize it while it runs"
            yield f"{annotation(names.RESIZE_ANNOTATION)}: {cause}"


def _tidied(template: Json) -> Json:
    """The template without the empty maps and lists that a restore leaves, so that it equals its manifest again."""
    for section, parts in mutable_parts(PodTemplate()).items():
        kept = {key: value for key, value in template.get(section, {}).items() if value or key not in parts}
        template = merged(template, {section: None}) | ({section: kept} if kept else {})
    return template


def _reasons(rules: Sequence[Rule], data: Json) -> Iterator[str]:
    """The rules that apply, each as "field: cause"."""
    return (f"{rule.when[0].path or 'status'}: {rule.because}" for rule in rules if all_hold(rule.when, data))
