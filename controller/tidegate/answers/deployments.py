"""Relates a Deployment to its pods, which are all that the controller knows of it."""

from dataclasses import replace

from tidegate.answers.snapshot import Model
from tidegate.api.job import Job, JobSpec
from tidegate.api.meta import ObjectMeta
from tidegate.api.names import MIN_PARALLELISM_ANNOTATION
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.integrations.pods.group import PlainPod
from tidegate.integrations.pods.serving import DEPLOYMENT, Deployment


def pods_of(deployment: Deployment, model: Model) -> list[GenericJob]:
    """List the Deployment's queued pods that wait or run, oldest first."""
    return pods_under(deployment.key, model)


def pods_under(deployment: str, model: Model) -> list[GenericJob]:
    """List the same for the Deployment with this key, which need not have been read."""
    pods = (job for job in model.jobs.by_key.values() if isinstance(job, PlainPod) and (job.gated or job.running))
    own = [job for job in pods if deployment_of(job.metadata) == deployment]
    return sorted(own, key=lambda job: (job.metadata.creation_timestamp, job.key))


def as_job(deployment: Deployment) -> BatchJob:
    """Make a Job that starts like the Deployment: with as many of its pods as fit."""
    given = deployment.metadata
    size = deployment.replicas
    annotations = given.annotations | {MIN_PARALLELISM_ANNOTATION: "1"}
    spec = JobSpec(parallelism=size, completions=size, suspend=True, template=deployment.pod_sets[0].raw_template)
    return BatchJob(Job(metadata=replace(given, name=given.uid, annotations=annotations), spec=spec))


def deployment_behind(key: str, model: Model) -> str:
    """Return the key of the Deployment whose pod is the job with this key, or ""."""
    job = model.jobs.by_key.get(key)
    return deployment_of(job.metadata) if isinstance(job, PlainPod) else ""


def deployment_of(pod: ObjectMeta) -> str:
    """The key of the pod's Deployment, or "". A ReplicaSet is named after that and the hash that its pods carry."""
    owner = pod.controller
    if owner is None or owner.kind != "ReplicaSet":
        return ""
    name = owner.name.removesuffix(f"-{pod.labels.get('pod-template-hash')}")
    return job_key(DEPLOYMENT, f"{pod.namespace}/{name}")
