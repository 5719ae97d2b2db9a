"""The interface between the lifecycle and the kinds.

The lifecycle asks a `GenericJob` what it wants and how it stands, and has it return the writes that start, resize and
stop it. A rule that only one kind needs lives with that kind, and sees the Workload through a `JobContext`.
"""

from tidegate.integrations.generic.context import JobContext
from tidegate.integrations.generic.identity import earlier_job_uids, job_key
from tidegate.integrations.generic.job import (
    PODS_HAVE_STOPPED,
    GenericJob,
    JobPodSet,
    PodSetInfo,
    Replacement,
    SizeChange,
    StopChoice,
    TemplateDropped,
    owner_references,
)
from tidegate.integrations.generic.pod_counts import (
    ChosenPods,
    PodCounts,
    PodSize,
    RunningPod,
    Trouble,
    tracked,
    untracked,
)
from tidegate.integrations.generic.ranks import index_of, rank_of
from tidegate.integrations.generic.settings import annotation, label, minimum_key, read_flag
from tidegate.integrations.generic.suspendable import SuspendableJob, wanted_parallelism_patch

__all__ = [
    "PODS_HAVE_STOPPED",
    "ChosenPods",
    "GenericJob",
    "JobContext",
    "JobPodSet",
    "PodCounts",
    "PodSetInfo",
    "PodSize",
    "Replacement",
    "RunningPod",
    "SizeChange",
    "StopChoice",
    "SuspendableJob",
    "TemplateDropped",
    "Trouble",
    "annotation",
    "earlier_job_uids",
    "index_of",
    "job_key",
    "label",
    "minimum_key",
    "owner_references",
    "rank_of",
    "read_flag",
    "tracked",
    "untracked",
    "wanted_parallelism_patch",
]
