"""Short ways to write queues and Jobs, and to play them."""

from dataclasses import replace

from tests.api.manifests import model
from tests.scheduling.bench import learn_pause
from tidegate.answers.fit import DryRun
from tidegate.answers.snapshot import Snapshot
from tidegate.api import names
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import BY_NAME
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.batch_job import BatchJob
from tidegate.playback.simulation.figures import figures
from tidegate.playback.simulation.simulator import Simulator
from tidegate.playback.simulation.submission import submission
from tidegate.scheduling import Preempt


def manifest(kind, name, **body):
    metadata = {"name": name} | ({"namespace": "default"} if BY_NAME[kind].namespaced else {})
    return {"apiVersion": BY_NAME[kind].api_version, "kind": kind, "metadata": metadata} | body


def queue(cpu, name="main", **spec):
    flavors = [{"name": "standard", "resources": [{"name": "cpu", "nominalQuota": cpu}]}]
    usual = {
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}],
    }
    return [
        manifest("ResourceFlavor", "standard"),
        manifest("WorkloadPriorityClass", "urgent", value=10),
        manifest("ClusterQueue", name, spec=usual | spec),
        manifest("LocalQueue", name, spec={"clusterQueue": name}),
    ]


def job(name, pods=1, *, at=0, run=10, stop=0, minimum=None, urgent=False, queue="main", marks=(), limit=None, **spec):
    """Each pod takes one cpu."""
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": 1}}}
    times = {names.RUN_SECONDS_ANNOTATION: str(run), names.STOP_SECONDS_ANNOTATION: str(stop)}
    template = {"metadata": {"annotations": times}, "spec": {"restartPolicy": "Never", "containers": [container]}}
    made = manifest("Job", name, spec={"parallelism": pods, "completions": pods, "template": template} | spec)
    labels = {names.QUEUE_LABEL: queue, names.PRIORITY_CLASS_LABEL: urgent and "urgent"}
    annotations = {names.ARRIVAL_SECONDS_ANNOTATION: at, names.MIN_PARALLELISM_ANNOTATION: minimum} | dict(marks)
    for field, given in (("labels", labels | {names.MAX_EXEC_TIME_LABEL: limit}), ("annotations", annotations)):
        made["metadata"][field] = {key: str(value) for key, value in given.items() if value}
    return made


def dry_run(queues, *jobs, hidden=(), **settings):
    """A cluster to which the Jobs were sent one after another."""
    objects = [model(each) for each in queues]
    made = DryRun(Snapshot(objects, Configuration.model_validate(settings), now=1000, hidden=frozenset(hidden)))
    list(made.send([model(each) for each in jobs]))
    return made


def fit(objects, snapshot):
    return DryRun(snapshot).send(objects)


def cluster(queues, *jobs, **settings):
    return dry_run(queues, *jobs, **settings).model()


def simulated(queues, *jobs, **settings):
    sources = [model(each) for each in jobs]
    submissions = [submission(source.metadata.name, BatchJob(source), [source]) for source in sources]
    return Simulator(map(model, queues), submissions, Configuration.model_validate(settings)).run()


def play(queues, *jobs, **settings):
    result = figures("test", simulated(queues, *jobs, **settings))
    return result | {"jobs": {each["name"]: each for each in result["jobs"]}}


def story(result, name):
    return ", ".join(f"{e['at']:g} {e['type']} {e['pods'] or ''}".strip() for e in result["jobs"][name]["events"])


def submitted_at_once(queues, *jobs, **settings):
    """A model to which the Jobs were all sent within the present second, as `simulated` sends them."""
    made = dry_run(queues, **settings)
    rehearsal = made.rehearsal
    scheduler = rehearsal._state.scheduler
    for each in jobs:
        stored = {"uid": each["metadata"]["name"], "creationTimestamp": from_seconds(rehearsal.now)}
        source = model(each | {"metadata": each["metadata"] | stored, "spec": each["spec"] | {"suspend": True}})
        rehearsal.put([source])
        rehearsal.give_workload(rehearsal.jobs.by_uid[source.metadata.uid])
        while decisions := rehearsal.decide():
            for decision in decisions:
                learn_pause(scheduler, decision, rehearsal.now)
            for victim in (scheduler.workloads[each.key] for each in decisions if isinstance(each, Preempt)):
                left = victim.grant.planned  # its pods stop at once
                scheduler.put(replace(victim, grant=victim.grant.released(left) if left else None))
    return made.model()
