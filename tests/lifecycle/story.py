"""The pure core on the stand-in cluster of the property tests. Nothing fails or is late unless a test says so."""

from tests.properties.world import NAMESPACE, Api, Process, job_uid_of, merged, sync_job
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.api.meta import find_condition
from tidegate.api.timestamps import from_seconds
from tidegate.api.writes import Write

TEMPLATE = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}
PAUSE = 3  # longer than the Job controller is given to event a write


def job(name="job", pods=4, *, least=None, labels=None, annotations=None, **spec):
    annotations = (annotations or {}) | ({names.MIN_PARALLELISM_ANNOTATION: str(least)} if least else {})
    metadata = {"name": name, "namespace": NAMESPACE, "labels": {names.QUEUE_LABEL: "q"} | (labels or {})}
    spec = {"suspend": True, "parallelism": pods, "completions": 99, "template": TEMPLATE} | spec
    return merged({}, {"metadata": metadata | {"annotations": annotations}, "spec": spec})


def quota(cpu, **limits):
    flavor = {"name": "any", "resources": [{"name": "cpu", "nominalQuota": cpu} | limits]}
    return {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": [flavor]}]}


class Story:
    """It begins with one queue, `q`, which preempts for the priority class `urgent`. Pods stop only when told to."""

    def __init__(self, cpu=4, **settings):
        self.api = Api()
        self.writes = []
        self.pods_get_ready = self.job_controller_runs = True
        self.refuses = lambda _write: False  # as a policy would
        self.late = set()  # the kinds whose watches deliver nothing
        self._configuration = Configuration(pod_stop_timeout=1e6, **settings)
        self.restart()
        self.create(kinds.RESOURCE_FLAVOR, "any", spec={"nodeLabels": {"pool": "any"}})
        self.create(kinds.WORKLOAD_PRIORITY_CLASS, "urgent", value=9)
        self.queue("q", quota(cpu) | {"preemption": {"withinClusterQueue": "LowerPriority"}})

    def restart(self):
        self._process = Process(self.api, self._configuration)
        self.state, self.accounts = self._process.reconciler.state, self._process.reconciler.accounts

    def create(self, kind, name, **body):
        self.api.create(kind, merged(body, {"metadata": {"name": name}}))
        self.wait(0)

    def edit(self, kind, name, **patch):
        self.api.patch(kind, name, patch)
        self.wait()

    def queue(self, name, spec):
        spec = {"namespaceSelector": {}, "cohortName": "all"} | spec
        self.create(kinds.CLUSTER_QUEUE, name, metadata={"finalizers": [names.FINALIZER]}, spec=spec)
        self.create(kinds.LOCAL_QUEUE, name, spec={"clusterQueue": name})

    def submit(self, name, pods, *, urgent=False, **options):
        if urgent:
            options["labels"] = {names.PRIORITY_CLASS_LABEL: "urgent"}
        self.api.create(kinds.JOB, job(name, pods, **options))
        self.wait()

    def handmade(self, name, pods):
        self.create(kinds.WORKLOAD, name, spec={"queueName": "q", "podSets": [{"count": pods, "template": TEMPLATE}]})

    def require_check(self):
        active = {"conditions": [{"type": "Active", "status": "True"}]}
        self.create(kinds.ADMISSION_CHECK, "budget", spec={"controllerName": "example.com/budget"}, status=active)
        self.edit(kinds.CLUSTER_QUEUE, "q", spec={"admissionChecksStrategy": {"admissionChecks": [{"name": "budget"}]}})

    def answer_check(self, name, state, **more):
        check = {"name": "budget", "state": state, "message": "", "lastTransitionTime": from_seconds(self.api.now)}
        self.edit_workload(name, status={"admissionChecks": [check | more]})

    def edit_workload(self, name, **patch):
        self.edit(kinds.WORKLOAD, self.workload(name).metadata.name, **patch)

    def succeed(self, name, count):
        for pod in self.api.pods_of(self.job(name).metadata.uid, stopping=False)[:count]:
            self.api.remove(kinds.POD, pod)
        self.edit(kinds.JOB, name, status={"succeeded": self.job(name).status.succeeded + count})

    def pods_stop(self, *, all_of_them=False):
        for name, pod in list(self.api.objects[kinds.POD].items()):
            if all_of_them or "deletionTimestamp" in pod["metadata"]:
                self.api.remove(kinds.POD, name)
        self.wait()

    def wait(self, seconds=PAUSE):
        self._come_to_rest()
        self.api.now += seconds
        self._come_to_rest()

    def job(self, name):
        return self.api.get(kinds.JOB, name)

    def workload(self, name):
        """Of that name, or of the Job of that name."""
        every = (self.api.get(kinds.WORKLOAD, key) for key in self.api.objects[kinds.WORKLOAD])
        owner = self.job(name)
        return self.api.get(kinds.WORKLOAD, name) or next(w for w in every if job_uid_of(w) == owner.metadata.uid)

    def condition(self, name, type_):
        found = find_condition(self.workload(name).status.conditions, type_)
        return found and (found.status, found.reason)

    def running(self):
        counts = {name: self.job(name).status.active for name in self.api.objects[kinds.JOB]}
        return {name: count for name, count in counts.items() if count}

    def charged(self):
        return sum(self.state.counters.of_cluster_queue["q"].reserved.values()) // 1000

    def told(self, name):
        return [event.message for write in self.writes for event in write.events if event.about.name == name]

    def events(self):
        waiting = self._process.reconciler.events
        return [waiting.pop()[1] for _ in range(len(waiting))]

    def _come_to_rest(self):
        process = self._process
        for _ in range(100):
            for kind, events in self.api.unseen.items():
                while events and kind not in self.late:
                    process.see(kind)
            process.advance()
            self.writes += [task.request for task in process.sent if isinstance(task.request, Write)]
            while process.sent:
                task = process.sent.pop(0)
                if isinstance(task.request, Write) and self.refuses(task.request):
                    process.serve(task, for_good=True)
                else:
                    process.serve(task)
                process.answers.pop()()
            self.run_job_controller()
            if not process.store.dirty and not any(self.api.unseen[kind] for kind in {*self.api.unseen} - self.late):
                return
        raise AssertionError("it never comes to rest")

    def run_job_controller(self):
        for name in list(self.api.objects[kinds.JOB]) if self.job_controller_runs else ():
            if self.pods_get_ready or self.job(name).spec.suspend:
                self.sync_job(name)

    def sync_job(self, name):
        sync_job(self.api, name)
