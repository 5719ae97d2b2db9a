"""Changes that would get a waiting Job in. Each is put to the scheduler's planner before it is offered."""

from collections.abc import Iterator
from dataclasses import replace

from tidegate.answers.snapshot import Model
from tidegate.api import kinds, names
from tidegate.lifecycle.case import Case
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.explain import pods_text
from tidegate.scheduling.heads import claimant_ahead, kept_from_borrowers, set_aside
from tidegate.scheduling.planner import Plan, Planner

MOST_NAMED = 3


def remedies(entry: Entry, case: Case, model: Model) -> Iterator[str]:
    if case.job and entry.grant is None and model.books.may_start and model.sight == "cluster":
        yield from _lower_minimum(entry, model)
        yield from _higher_priority(entry, model)
        yield from _other_queues(entry, case.workload.metadata.namespace, model)


def _lower_minimum(entry: Entry, model: Model) -> Iterator[str]:
    pod_sets = tuple(pods._replace(minimum=1) for pods in entry.demand.pod_sets)
    if plan := _plan(replace(entry, demand=entry.demand._replace(pod_sets=pod_sets)), model):
        yield f'A lower minimum, {names.MIN_PARALLELISM_ANNOTATION}: "{sum(plan.counts)}". {_outcome(plan, model)}'


def _higher_priority(entry: Entry, model: Model) -> Iterator[str]:
    classes = sorted((found.value, name) for name, found in model.catalog.all(kinds.WORKLOAD_PRIORITY_CLASS).items())
    for value, name in classes:
        raised = replace(entry, demand=entry.demand._replace(priority=value))
        if value > entry.priority and (plan := _plan(raised, model)):
            yield f"A higher priority, {names.PRIORITY_CLASS_LABEL}: {name}. {_outcome(plan, model)}"
            return


def _other_queues(entry: Entry, namespace: str, model: Model) -> Iterator[str]:
    labels = model.catalog.namespace_labels(namespace)
    for local in model.catalog.local_queues.values():
        name = local.spec.cluster_queue
        if local.metadata.namespace != namespace or name == entry.queue or local.spec.stop_policy != "None":
            continue
        queue = model.catalog.cluster_queues.get(name)
        selector = queue.spec.namespace_selector if queue else None
        if selector and selector.matches(labels) and (plan := _plan(replace(entry, queue=name), model)):
            yield f"Another queue, {names.QUEUE_LABEL}: {local.metadata.name}. {_outcome(plan, model)}"


def _plan(entry: Entry, model: Model) -> Plan | None:
    queue, policy = model.books.queues[entry.queue], model.books.policy
    others = (other for line in queue.lines for other in line.entries[:2] if other.key != entry.key)
    behind = any(other.place_in_line() < entry.place_in_line() for other in others)
    if not queue.active or (queue.rules.strict and (behind or claimant_ahead(entry, queue, model.books.claims))):
        return None
    plan = Planner(entry, queue, policy).best()
    if plan and plan.fit.borrowing_height:
        kept = {other: usage for other, usage in kept_from_borrowers(queue.tree, policy).items() if other is not queue}
        if kept:
            with set_aside(kept):
                return Planner(entry, queue, policy).best()
    return plan


def _outcome(plan: Plan, model: Model) -> str:
    costs = [
        f"shrinking {model.name(holder.key)} to {left}" if left else f"evicting {model.name(holder.key)}"
        for holder, left, _ in plan.fit.takes
    ]
    return f"It would start with {pods_text(sum(plan.counts))}{', by ' if costs else ''}{some_of(costs)}."


def some_of(items: list[str]) -> str:
    more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
    return ", ".join(items[:MOST_NAMED]) + more
