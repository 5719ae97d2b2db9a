"""The real kube-scheduler binds every pod where it was assigned."""

from collections import Counter

from tests.support.team import PREEMPTING, container
from tidegate.api.codec import parse
from tidegate.api.names import GROUP, HOSTNAME_LABEL, OWN_GROUP
from tidegate.api.topology import TopologyAssignment

RACK = "example.com/rack"
ONE_RACK = {f"{GROUP}/podset-required-topology": RACK}


async def add_node(team, name, cpu):
    """Its rack is the first letter of its name. The taint keeps other tests' pods away."""
    labels = {"pool": team.namespace, RACK: name[0], HOSTNAME_LABEL: team.own(name)}
    room, taint = {"cpu": str(cpu), "pods": "110"}, {"key": team.namespace, "effect": "NoSchedule"}
    status = {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": team.own(name), "labels": labels}
    await team.create("Node", name, metadata=metadata, spec={"taints": [taint]}, status=status)


async def set_up(team, **sizes):
    for name, cpu in sizes.items():
        await add_node(team, name, cpu)
    levels = {"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOSTNAME_LABEL}]}
    await team.create("Topology", "racks", spec=levels)
    flavor = {"nodeLabels": {"pool": team.namespace}, "tolerations": [{"key": team.namespace, "operator": "Exists"}]}
    await team.create("ResourceFlavor", "standard", spec=flavor | {"topologyName": team.own("racks")})
    await team.queue(cpu=20, **PREEMPTING)


async def tear_down(team, *jobs):
    await team.delete("standard", "ResourceFlavor")
    await team.delete("racks", "Topology")
    for job in jobs:
        await team.delete(job)
    await team.delete("main", "ClusterQueue")


def assigned(team, job):
    (granted,) = team.workload(job).status["admission"]["podSetAssignments"]
    return {host: pods for (host,), pods in parse(TopologyAssignment, granted["topologyAssignment"]).domains().items()}


async def settled(team, **counts):
    """The nodes of each Job's pods, once that many run and all are bound as its Workload says."""

    def bound(job):
        return Counter(pod.spec["nodeName"] for pod in team.pods(job))

    await team.runs(**counts)
    await team.until(
        lambda: all(team.granted(job) and bound(job) == assigned(team, job) for job in counts), "its places"
    )
    return {job: {node.removeprefix(team.own("")): pods for node, pods in bound(job).items()} for job in counts}


async def test_pods_are_bound_where_they_were_assigned_through_a_growth_a_shrink_and_a_lost_node(team, controller):
    await set_up(team, a1=3, b1=2)
    slow = {f"{OWN_GROUP}/stop-seconds": "1"}

    await team.submit("train", 6, minimum=2, behaviour=ONE_RACK | slow, priority=1)
    assert await settled(team, train=3) == {"train": {"a1": 3}}

    await add_node(team, "a2", 3)
    assert await settled(team, train=6) == {"train": {"a1": 3, "a2": 3}}
    assert team.pods_ever("train") == 6
    told = await team.enqueue("peer", 3, behaviour=ONE_RACK)
    assert told["reason"] == "TopologyPlacementFailed"
    assert told["message"].endswith(f"3 pods of 1 cpu in one {RACK}; the most in any is 2, in b")
    await team.delete("peer")
    await controller.start()  # everything is read back from the assignment

    await team.submit("urgent", 3, behaviour=ONE_RACK, priority=9)
    after = await settled(team, train=3, urgent=3)
    assert Counter(after["train"]) + Counter(after["urgent"]) == {"a1": 3, "a2": 3}
    await team.edit("Job", "train", metadata={"annotations": {f"{OWN_GROUP}/resize": "false"}})

    await add_node(team, "a3", 3)
    await team.delete("a1", "Node")
    for pod in team.all("pods"):  # as the garbage collector of pods does, a minute later
        if pod.spec.get("nodeName") == team.own("a1") and not pod.metadata.deletion_timestamp:
            await team.edit("Pod", pod.metadata.name, metadata={"finalizers": None})  # or its Job backs off for long
            await team.client.delete(team.path("Pod", pod.metadata.name), {"gracePeriodSeconds": 0})
    moved = {job: {node.replace("a1", "a3"): pods for node, pods in nodes.items()} for job, nodes in after.items()}
    await team.until(
        lambda: all(pod.spec.get("nodeName") != team.own("a1") for pod in team.pods("train") + team.pods("urgent")),
        "a1 to be empty",
    )
    assert await settled(team, train=3, urgent=3) == moved
    assert not [event for event in team.all("events") if event.reason == "Stopped"]
    await tear_down(team, "train", "urgent")


async def test_a_pod_that_was_sent_to_a_cordoned_node_is_deleted_unless_it_is_bound_after_all(team, controller):
    def sent_to(node):
        return [pod for pod in team.all("pods") if pod.spec["nodeSelector"].get(HOSTNAME_LABEL) == team.own(node)]

    await set_up(team, a1=1, b1=2)
    await team.submit("train", behaviour=ONE_RACK, pod={"schedulerName": "nobody"})
    await team.until(lambda: sent_to("a1"), "a pod for a1")
    await team.edit("Node", "a1", spec={"unschedulable": True})
    (pod,) = await team.until(lambda: not sent_to("a1") and sent_to("b1"), "another pod for b1")
    assert assigned(team, "train") == {team.own("b1"): 1}

    # No test can time a binding between two of the controller's writes, so this one is bound against its selector.
    binding = {"metadata": {"name": pod.metadata.name}, "target": {"name": team.own("a1")}}
    await team.client.create(team.path("Pod", pod.metadata.name) + "/binding", binding)
    assert await settled(team, train=1) == {"train": {"a1": 1}}
    await tear_down(team, "train")


async def test_pods_with_a_host_port_spread_and_one_that_is_turned_down_moves_with_no_failure(team, controller):
    def turned_down():
        pods = ((pod, pod.status.get("conditions", ())) for pod in team.all("pods"))
        return [pod for pod, conditions in pods if any(each.get("reason") == "Unschedulable" for each in conditions)]

    await set_up(team, a1=4, a2=4, a3=4)
    # Tidegate does not read whom the pods outside its queues avoid.
    term = {"labelSelector": {"matchExpressions": [{"key": "job-name", "operator": "Exists"}]}}
    avoids = {"requiredDuringSchedulingIgnoredDuringExecution": [term | {"topologyKey": HOSTNAME_LABEL}]}
    loner = {"nodeName": team.own("a1"), "containers": [container()], "affinity": {"podAntiAffinity": avoids}}
    await team.create("Pod", "loner", spec=loner)
    server = container() | {"ports": [{"containerPort": 80, "hostPort": 80}]}
    server["resources"] = {"requests": {"cpu": "1"}}
    await team.submit("train", 2, pod={"containers": [server]})
    (pod,) = await team.until(turned_down, "a pod that is turned down")
    long_ago = [each | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for each in pod.status["conditions"]]
    await team.edit("Pod", pod.metadata.name, status={"conditions": long_ago})
    assert await settled(team, train=2) == {"train": {"a2": 1, "a3": 1}}
    assert not (await team.client.get(team.path("Job", "train")))["status"].get("failed")
    await tear_down(team, "train")
