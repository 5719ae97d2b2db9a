"""Stand-ins for the operators that run pods through child objects, with the habits of the real ones."""

from tests.kinds.operators import KINDS, KindsStory, pods_of, run_operators
from tests.properties.world import merged
from tidegate.api import kinds

ROLE_LABEL = "jobset.sigs.k8s.io/replicatedjob-name"


def owned_by(parent, name, spec, labels=None):
    owner = {key: parent[key] for key in ("apiVersion", "kind")}
    owner |= {"name": parent["metadata"]["name"], "uid": parent["metadata"]["uid"], "controller": True}
    return {"metadata": {"name": name, "labels": labels or {}, "ownerReferences": [owner]}, "spec": spec}


def keep_job(api, parent, name, spec, suspended, labels=None):
    """Make a Job if it is missing. Resuming it only adds labels and node selectors."""
    if name not in api.objects[kinds.JOB]:
        api.create(kinds.JOB, owned_by(parent, name, spec | {"suspend": suspended}, labels))
    elif suspended:
        api.patch(kinds.JOB, name, {"spec": {"suspend": True}})
    elif api.get(kinds.JOB, name).spec.suspend:
        template = spec["template"]
        added = {"metadata": template["metadata"], "spec": {"nodeSelector": template["spec"]["nodeSelector"]}}
        api.patch(kinds.JOB, name, {"spec": {"suspend": False, "template": added}})


def run_job_set(api, body):
    for role in body["spec"]["replicatedJobs"]:
        spec = {"parallelism": 1, "completions": 1} | role["template"]["spec"]
        for index in range(role.get("replicas", 1)):
            keep_job(api, body, f"{role['name']}-{index}", spec, body["spec"]["suspend"], {ROLE_LABEL: role["name"]})


def run_mpi_job(api, body):
    """While it is suspended, only the workers below its present replicas are deleted."""
    roles, suspended = body["spec"]["mpiReplicaSpecs"], body["spec"]["runPolicy"]["suspend"]
    keep_job(api, body, "launcher", {"parallelism": 1, "template": roles["Launcher"]["template"]}, suspended)
    uid, worker = body["metadata"]["uid"], roles["Worker"]
    due = [f"worker-{index}" for index in range(worker["replicas"])]
    for name in pods_of(api, uid):
        if (name in due) == suspended:
            api.delete(kinds.POD, name)
    for name in due:
        if not suspended and name not in api.objects[kinds.POD]:
            own = {"name": name, "annotations": {"parent": uid, "role": "worker"}}
            api.create(kinds.POD, merged(worker["template"], {"metadata": own}))
    conditions = [{"type": "Suspended", "status": str(suspended)}]
    api.patch(KINDS["MPIJob"], body["metadata"]["name"], {"status": {"conditions": conditions}})


def run_ray_service(api, body):
    """As KubeRay 1.7.0 with no upgrade strategy: a cluster that exists is never changed."""
    if "cluster" not in api.objects[KINDS["RayCluster"]]:
        api.create(KINDS["RayCluster"], owned_by(body, "cluster", body["spec"]["rayClusterConfig"]))


class ParentsStory(KindsStory):
    def run_operators(self):
        for kind, run in ("JobSet", run_job_set), ("MPIJob", run_mpi_job), ("RayService", run_ray_service):
            for body in list(self.api.objects[KINDS[kind]].values()):
                run(self.api, body)
        run_operators(self.api, [KINDS["RayCluster"]])

    def cpus(self):
        """The request of each pod that is not being deleted."""
        every = self.api.objects[kinds.POD].values()
        specs = [pod["spec"] for pod in every if "deletionTimestamp" not in pod["metadata"]]
        return sorted(int(spec["containers"][0]["resources"]["requests"]["cpu"]) for spec in specs)

    def evictions(self):
        statistics = self.workload("train").status.scheduling_stats
        return sum(each.count for each in statistics.evictions) if statistics else 0
