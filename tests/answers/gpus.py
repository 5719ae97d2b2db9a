"""Two teams on A100s, H100s and cpu-only nodes, and a sweep that fills the A100s."""

from tests.answers.plays import cluster, job, manifest, queue

GPU = "nvidia.com/gpu"


def team(name, a100, h100):
    def flavor(name, gpus):
        quotas = {"cpu": 128, "memory": "1920Gi", GPU: gpus}
        return {"name": name, "resources": [{"name": key, "nominalQuota": value} for key, value in quotas.items()]}

    flavors = [flavor("standard", 0), flavor("a100", a100), flavor("h100", h100)]
    groups = [{"coveredResources": ["cpu", "memory", GPU], "flavors": flavors}]
    made = queue(0, name, cohortName="ml", resourceGroups=groups)
    return made if name == "main" else [*made[:-1], made[-1] | {"metadata": {"name": name, "namespace": name}}]


QUEUES = [
    *(manifest("ResourceFlavor", name, spec={"nodeLabels": {"gpu": name}}) for name in ("a100", "h100")),
    *team("main", 16, 0),
    *team("other", 0, 16),
]


def gpu_job(name, pods=1, gpus=1, *, on=None, memory="61000Mi", **more):
    made = job(name, pods, **more)
    pod = made["spec"]["template"]["spec"]
    pod["containers"][0]["resources"] = {"requests": {"cpu": 8 * gpus, "memory": memory}, "limits": {GPU: gpus}}
    pod |= {"nodeSelector": {"gpu": on}} if on else {}
    if (namespace := more.get("queue", "main")) != "main":
        made["metadata"]["namespace"] = namespace
    return made


def busy(*jobs, sweep=40):
    """A model in which the other team has all H100s, and 16 Jobs of the sweep run."""
    first = gpu_job("pretrain", 2, 8, queue="other", on="h100"), *(gpu_job(f"sweep-{n:03}") for n in range(sweep))
    return cluster(QUEUES, *first, *jobs)
