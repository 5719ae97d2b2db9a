"""Brings a suspended child Job into line with the pod set that it runs, since its operator would resume it as it is."""

from tidegate.api.kinds import JOB
from tidegate.api.pod import PodTemplate
from tidegate.api.timestamps import latest
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import StartFacts


def renewal(child: BatchJob, template: PodTemplate, pods: int, facts: StartFacts) -> Write | None:
    """The next write that makes the child run no more than that many pods of the parent's template."""
    if not child.suspended or child.outcome or child.is_gone:
        return None
    if _is_outdated(child, template, facts):
        return delete(JOB, child.metadata, if_unchanged=True)
    if min(child.spec.parallelism, child.work_left(child.spec.parallelism)) > pods:
        return patch(JOB, child.metadata, {"spec": {"parallelism": pods}})
    return _drop_earlier_flavor(child, template, facts)


def _is_outdated(child: BatchJob, template: PodTemplate, facts: StartFacts) -> bool:
    """Whether the child was made from another template, and can be made again with no work lost."""
    if child.status.succeeded:
        return False
    if latest([child.metadata.creation_timestamp]) > facts.admitted_at:
        return False  # it is new, so a webhook makes the difference, and would again
    if child.template.spec.required_node_terms != template.spec.required_node_terms:
        return True
    return facts.pod_requests(child.template) != facts.pod_requests(template)


def _drop_earlier_flavor(child: BatchJob, template: PodTemplate, facts: StartFacts) -> Write | None:
    """Remove the node selector of an earlier admission. JobSet only adds to it, so no node might match."""
    added = child.template.spec.node_selector.keys() - template.spec.node_selector.keys()
    earlier = added & facts.flavor_labels
    if not earlier:
        return None
    if child.status.start_time:  # until it is cleared the template cannot change
        return patch(JOB, child.metadata, {"status": {"startTime": None}}, status=True)
    return patch(JOB, child.metadata, {"spec": {"template": {"spec": {"nodeSelector": dict.fromkeys(earlier)}}}})
