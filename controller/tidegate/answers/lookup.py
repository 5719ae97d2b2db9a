"""Finds what a name stands for. Every name that an answer or a condition prints can be asked about."""

from collections.abc import Iterator

from tidegate.answers.deployments import deployment_of
from tidegate.answers.snapshot import Model
from tidegate.api import kinds
from tidegate.api.meta import Object
from tidegate.api.spelling import suggestion
from tidegate.api.workload import Workload
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import POD_GROUP, GenericJob, job_key
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.scheduling import workload_key

_WORKLOAD = ("workload", "workloads", "wl")


def split_name(given: str, frameworks: Frameworks) -> tuple[str, str, str]:
    """The parts of [NAMESPACE/][KIND/]NAME, each "" if it is left out. A word that could be either is a kind."""
    match given.split("/"):
        case [name] if name:
            return "", "", name
        case [first, name] if first and name:
            return ("", first, name) if _is_kind(first, frameworks) else (first, "", name)
        case [namespace, kind, name] if name and _is_kind(kind, frameworks):
            return namespace, kind, name
        case [namespace, name, _] if name and workload_key(given) != given:  # a scale-up stands for its Workload
            return namespace, "workload", name
    raise CommandError(f"{given!r} names no Job: write NAME, KIND/NAME or NAMESPACE/NAME. {_known(frameworks)}")


def find(given: str, model: Model) -> Object:
    """The job of that name, or of the Workload of that name. A Workload that has no job stands for itself."""
    namespace, kind, name = split_name(given, model.frameworks)
    home, integration = namespace or model.snapshot.namespace, model.frameworks.named(kind or kinds.JOB.kind)
    if kind == POD_GROUP and (group := by_key(f"{home}/{kind}/{name}", model)):
        return group
    wanted = integration.kind if integration else kinds.WORKLOAD
    alike = [obj for obj in model.snapshot.objects if type(obj) is wanted.model]
    here = {obj.metadata.name: obj for obj in alike if obj.metadata.namespace == home}
    if found := here.get(name) or (None if kind and integration else model.workload(f"{home}/{name}")):
        return _job_of(found, model) if isinstance(found, Workload) else found
    if keyed := by_key(given, model):  # in a namespace that is named like a kind
        return keyed
    if left := _left_by(job_key(wanted, f"{home}/{name}"), model):
        return left
    other = next((obj.metadata.namespace for obj in alike if obj.metadata.name == name), "")
    hint = f"; there is one in {other}" if other else suggestion(name, here)
    if not kind and (namesakes := _namesakes(f"{home}/{name}", model)):
        hint = f"; did you mean {' or '.join(namesakes)}?"
    elif namespace and not kind and not here:
        hint += f". If {namespace!r} is meant as a kind: {_known(model.frameworks).lower()}; --config adds your own"
    raise CommandError(f"there is no {wanted.kind} {name!r} in namespace {home}{hint}")


def by_key(key: str, model: Model) -> Object | None:
    """What the answers call by exactly this name, which starts with a namespace."""
    if job := model.store.jobs.by_key.get(key):
        return _object_of(job, model)
    return _job_of(workload, model) if (workload := model.workload(key)) else _left_by(key, model)


def _left_by(key: str, model: Model) -> Workload | None:
    """The Workload of a job that is gone, while its pods keep quota under the job's name."""
    holders = (record for record in model.store.records.values() if record.contribution)
    return next((record.workload for record in holders if model.name(record.key) == key), None)


def spellings(given: str, frameworks: Frameworks) -> Iterator[str]:
    """The name or pattern as given and, if it has a kind, with that written as the answers do."""
    yield given
    *before, name = given.split("/")
    if before and (integration := frameworks.named(before[-1])):
        yield "/".join((*before[:-1], integration.kind.kind.lower(), name))


def other_names(key: str, model: Model) -> Iterator[str]:
    """What also leads to the job with this key, as NAMESPACE/KIND/NAME: its objects, and a pod's Deployment."""
    if job := model.store.jobs.by_key.get(key):
        yield from (f"{each.namespace}/{job.kind.kind.lower()}/{each.name}" for each in job.members)
        yield from filter(None, [deployment_of(job.metadata)])


def _job_of(workload: Workload, model: Model) -> Object:
    job = model.store.jobs.by_uid.get(model.frameworks.job_uid_of(workload))
    return _object_of(job, model) if job else workload


def _object_of(job: GenericJob, model: Model) -> Object:
    """A group is no object, so the pod that has its Events stands for it."""
    return model.store.get(job.kind, job.subject.key) or job.source


def _namesakes(key: str, model: Model) -> list[str]:
    """The jobs of any kind that have this namespace/name, as KIND/NAME."""
    unwatched = (obj for obj in model.snapshot.objects if type(obj) is DEPLOYMENT.model)
    jobs = (*model.store.jobs.by_key.values(), *map(model.job_of, unwatched))
    return sorted(job.reference for job in jobs if job.metadata.key == key)


def _is_kind(word: str, frameworks: Frameworks) -> bool:
    return word.lower().partition(".")[0] in (*_WORKLOAD, POD_GROUP) or frameworks.named(word) is not None


def _known(frameworks: Frameworks) -> str:
    return f"The kinds are workload, {', '.join(each.kind.kind.lower() for each in frameworks.enabled)}"
