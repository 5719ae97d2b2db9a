"""A CronJob that names a queue passes that on to its Jobs, with our other labels and annotations."""

from tidegate.api import names
from tidegate.api.advice import JOB_KEYS
from tidegate.api.fields import Json
from tidegate.api.paths import Path, value_at

_JOB: Path = ("spec", "jobTemplate")
_FOR_ONE_JOB = (names.PREBUILT_WORKLOAD_LABEL, names.HOLD_ANNOTATION)


def passed_on(old: Json | None, new: Json) -> dict[Path, str | None]:
    """The changes that bring the Job template up to date with its CronJob. A value that is the template's own stays."""
    changes: dict[Path, str | None] = {}
    for key, place in JOB_KEYS.items():
        path = ("metadata", place, key)
        wanted = value_at(new, path) or None
        present = value_at(new, _JOB + path)
        was_passed_on = present == value_at(old, path) == value_at(old, _JOB + path)
        if key == names.QUEUE_LABEL and not wanted:
            continue  # it may have been written in both places, and without it the Jobs would leave the queue
        if present != wanted and (present is None or was_passed_on) and key not in _FOR_ONE_JOB:
            changes[_JOB + path] = wanted
    if any("labels" in path for path in changes):
        return _inherited_labels(new) | changes
    return changes


def _inherited_labels(cron_job: Json) -> dict[Path, str | None]:
    """Our labels that the Job would get from its pod template. Kubernetes copies those only to a Job with no label."""
    if value_at(cron_job, (*_JOB, "metadata", "labels")):
        return {}
    labels = value_at(cron_job, (*_JOB, "spec", "template", "metadata", "labels")) or {}
    return {(*_JOB, "metadata", "labels", key): labels[key] for key in JOB_KEYS if key in labels}
