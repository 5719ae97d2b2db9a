"""Says how far a running job may grow, and why no further."""

from tidegate.api.names import RESIZE_ANNOTATION
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.excess import has_outgrown_its_grant
from tidegate.lifecycle.scale_up import SCALE_UP


def growth_limit(context: ReconcileContext, held: int) -> tuple[int, str]:
    """The count up to which a job with `held` pods may grow now, and a sentence that says why."""
    job = context.job
    cluster = context.cluster
    request = context.has(SCALE_UP)
    if request:
        return held, request.message
    if not cluster.configuration.resize.enabled:
        return held, "It will not grow: resizing is turned off"
    if job and job.winding_down:
        return held, "It will not grow: it has no completions, and one of its pods has succeeded"
    if job and job.size_is_final:
        return held, "It will not grow: its pods work as one group, and one of them has succeeded"
    if context.resize.refused_above is not None and held >= context.resize.refused_above:
        return held, "It will not grow: the API server has refused a larger size"
    if job and job.resizable and not context.resizable:
        return held, "It will not grow: its pods are in slices, and its operator would stop any of them in a shrink"
    if not (job and context.resizable):
        return held, f'It will not grow: that takes a minimum, and the annotation {RESIZE_ANNOTATION}: "true"'
    stop = cluster.stop_for(context.workload)
    if stop:
        return held, f"It does not grow while {stop.message}"
    most = min(job.size, job.work_left(job.size, job.elastic))
    if most > held and context.granted and has_outgrown_its_grant(context, context.elastic):
        return held, "It does not grow until its pods are replaced: a new one is charged more than those that run"
    if context.resize.refused_above is not None:
        most = min(most, context.resize.refused_above)
    checked = context.resize.checked or held
    if context.behind_checks and checked < most:
        most = checked
        if most <= held:
            return most, "It grows no further than the size that its admission checks approved"
    if not context.workload.spec.active or held < context.granted:
        most = held
    return most, "It grows when quota is free, and never by preempting"
