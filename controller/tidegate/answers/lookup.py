"""Finds what a name stands for. Every name that an answer or a condition prints can be asked about."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.answers.deployments import deployment_of, pods_under
from tidegate.answers.snapshot import Model
from tidegate.api import kinds
from tidegate.api.meta import Object
from tidegate.api.names import POD_GROUP
from tidegate.api.spelling import suggestion
from tidegate.api.validation.syntax import name_faults
from tidegate.api.workload import Workload
from tidegate.errors import CommandError, NotFoundError
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.scheduling import workload_key

_WORKLOAD = ("workload", "workloads", "wl")


def split_name(given: str, frameworks: Frameworks) -> tuple[str, str, str]:
    """The parts of [NAMESPACE/][KIND/]NAME, each "" if it is left out. A word that could be either is a kind."""
    match given.split("/"):
        case [name] if name:
            return "", "", name
        case [kind, name] if kind and name and _is_kind(kind, frameworks):
            return "", kind, name
        case [namespace, name] if namespace and name:
            return namespace, "", name
        case [namespace, kind, name] if name and _is_kind(kind, frameworks):
            return namespace, kind, name
        case [namespace, name, _] if name and workload_key(given) != given:  # a scale-up stands for its Workload
            return namespace, "workload", name
    raise CommandError(f"{given!r} names no Job: write NAME, KIND/NAME or NAMESPACE/NAME. {_known(frameworks)}")


class Named(NamedTuple):
    kind: kinds.Kind[Any]
    namespace: str
    name: str


def object_named(given: str, home: str, frameworks: Frameworks) -> Named | None:
    """Say which object to read for a name, or return None if it is not that of an object of a job."""
    try:
        namespace, kind, name = split_name(given, frameworks)
    except CommandError:
        return None
    integration = frameworks.named(kinds.JOB.kind if kind in ("", *_WORKLOAD) else kind)
    namespace = namespace or home
    if integration is None or any(name_faults("", name)) or any(name_faults("", namespace)):
        return None
    return Named(integration.kind, namespace, name)


def find(given: str, model: Model) -> Object:
    """Find the job of that name, or of the Workload of that name. A Workload that has no job stands for itself."""
    namespace, kind, name = split_name(given, model.frameworks)
    home = namespace or model.snapshot.namespace
    if kind == POD_GROUP and (group := by_key(f"{home}/{kind}/{name}", model)):
        return group

    integration = model.frameworks.named(kind or kinds.JOB.kind)
    wanted = integration.kind if integration else kinds.WORKLOAD
    of_kind = [obj for obj in model.snapshot.objects if type(obj) is wanted.model]
    here = {obj.metadata.name: obj for obj in of_kind if obj.metadata.namespace == home}
    found = here.get(name)
    names_a_job_kind = kind and integration
    if found is None and not names_a_job_kind:
        found = model.workload(f"{home}/{name}")
    if isinstance(found, Workload):
        return _job_of(found, model)
    found = found or by_key(given, model)  # in a namespace that is named like a kind
    found = found or _left_by(job_key(wanted, f"{home}/{name}"), model)
    if found:
        return found

    namesakes_anywhere = (obj.metadata.namespace for obj in of_kind if obj.metadata.name == name)
    elsewhere = [namespace for namespace in namesakes_anywhere if model.shows(namespace)]
    hint = (
        f"; there is one in {elsewhere[0]}" if elsewhere else suggestion(name, {*here, *_names_in(home, wanted, model)})
    )
    if not kind:
        namesakes = _namesakes(f"{home}/{name}", model)
        if namesakes:
            hint = f"; did you mean {' or '.join(namesakes)}?"
        elif namespace and not here:
            hint += f". If {namespace!r} is meant as a kind: {_known(model.frameworks).lower()}; --config adds your own"
    raise NotFoundError(f"there is no {wanted.kind} {name!r} in namespace {home}{hint}")


def by_key(key: str, model: Model) -> Object | None:
    """Find what the answers call by exactly this name, which starts with a namespace."""
    if not model.shows(key):
        return None
    if job := model.jobs.by_key.get(key):
        return _object_of(job, model)
    if workload := model.workload(key):
        return _job_of(workload, model)
    return _left_by(key, model)


def _left_by(key: str, model: Model) -> Workload | None:
    """The Workload of a job that is gone, while its pods keep quota under the job's name."""
    namespace, _, _ = key.partition("/")
    for candidate in model.unfinished.by_namespace.get(namespace, ()):
        if model.name(candidate) == key:
            return model.records[candidate].workload
    return None


def spellings(given: str, frameworks: Frameworks) -> Iterator[str]:
    """The name or pattern as given and, if it has a kind, with that written as the answers do."""
    yield given
    *before, name = given.split("/")
    if before and (integration := frameworks.named(before[-1])):
        yield "/".join((*before[:-1], integration.kind.kind.lower(), name))


def other_names(key: str, model: Model) -> Iterator[str]:
    """What also leads to the job with this key, as NAMESPACE/KIND/NAME: its objects, and a pod's Deployment."""
    job = model.jobs.by_key.get(key)
    if job is None:
        return
    for member in job.members:
        yield f"{member.namespace}/{job.kind.kind.lower()}/{member.name}"
    if deployment := deployment_of(job.metadata):
        yield deployment


def _job_of(workload: Workload, model: Model) -> Object:
    uid = model.frameworks.job_uid_of(workload)
    if job := model.jobs.by_uid.get(uid):
        return _object_of(job, model)
    just_read = (obj for obj in model.snapshot.objects if uid and obj.metadata.uid == uid)  # once it has ended
    return next(just_read, workload)


def _object_of(job: GenericJob, model: Model) -> Object:
    """Return the job's object. A pod group has none, so the pod that has its Events stands for it."""
    return model.stored(job.kind, job.subject.key) or job.source


def _namesakes(key: str, model: Model) -> list[str]:
    """The jobs of any kind that have this namespace/name, as KIND/NAME."""
    unwatched = (obj for obj in model.snapshot.objects if type(obj) is DEPLOYMENT.model)
    jobs = (*model.jobs.by_key.values(), *map(model.job_of, unwatched))
    references = {job.reference for job in jobs if job.metadata.key == key}
    if pods_under(job_key(DEPLOYMENT, key), model):
        references.add(f"deployment/{key.partition('/')[2]}")
    return sorted(references)


def _names_in(namespace: str, kind: kinds.Kind[Any], model: Model) -> list[str]:
    """The names of the objects of a kind that the controller knows of, even if it keeps no more of them."""
    prefix = f"{namespace}/"
    return [key.removeprefix(prefix) for key in model.catalog.owners.keys(kind) if key.startswith(prefix)]


def _is_kind(word: str, frameworks: Frameworks) -> bool:
    return word.lower().partition(".")[0] in (*_WORKLOAD, POD_GROUP) or frameworks.named(word) is not None


def _known(frameworks: Frameworks) -> str:
    return f"The kinds are workload, {', '.join(each.kind.kind.lower() for each in frameworks.enabled)}"
