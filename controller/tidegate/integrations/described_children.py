"""Brings a suspended child Job into line with the pod set that it runs, since its operator would resume it as it is."""

from tidegate.api.fields import Json
from tidegate.api.kinds import JOB
from tidegate.api.names import TOPOLOGY_GATE
from tidegate.api.pod import PodTemplate
from tidegate.api.timestamps import latest
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import JobContext, JobPodSet, PodSetInfo
from tidegate.integrations.pod_templates import TopologyGate


def renewal(child: BatchJob, pods: JobPodSet, info: PodSetInfo, context: JobContext) -> Write | None:
    """The next write that makes the child run these pods, which are one replica of its parent's pod set."""
    if not child.suspended or child.outcome or child.is_gone:
        return None
    if _is_outdated(child, pods.template, context):
        return delete(JOB, child.metadata, if_unchanged=True)
    if min(child.spec.parallelism, child.work_left(child.spec.parallelism)) > pods.current:
        return patch(JOB, child.metadata, {"spec": {"parallelism": pods.current}})
    return _drop_earlier_flavor(child, pods.template, info, context)


def _is_outdated(child: BatchJob, template: PodTemplate, context: JobContext) -> bool:
    """Whether the child was made from another template, and can be made again with no work lost."""
    if child.status.succeeded:
        return False
    admitted = context.has("Admitted")
    if admitted and latest([child.metadata.creation_timestamp]) > latest([admitted.last_transition_time]):
        return False  # it is new, so a webhook makes the difference, and would again
    if child.template.spec.required_node_terms != template.spec.required_node_terms:
        return True
    return context.pod_requests(child.template) != context.pod_requests(template)


def _drop_earlier_flavor(child: BatchJob, template: PodTemplate, info: PodSetInfo, context: JobContext) -> Write | None:
    """Remove the node selector and the gate that only an earlier admission gave. JobSet adds, and never removes."""
    present = child.template.spec
    needed = set(template.spec.node_selector)
    for update in info.updates:
        needed.update(update.node_selector)
    spec: Json = {}
    earlier = (present.node_selector.keys() - needed) & context.past_flavor_labels()
    if earlier:
        spec["nodeSelector"] = dict.fromkeys(earlier)
    gates = [gate.name for gate in present.scheduling_gates]
    if TOPOLOGY_GATE in gates and not any(isinstance(update, TopologyGate) for update in info.updates):
        spec["schedulingGates"] = [{"name": name} for name in gates if name != TOPOLOGY_GATE]
    if not spec:
        return None
    if child.status.start_time:  # until it is cleared the template cannot change
        return patch(JOB, child.metadata, {"status": {"startTime": None}}, status=True)
    return patch(JOB, child.metadata, {"spec": {"template": {"spec": spec}}})
