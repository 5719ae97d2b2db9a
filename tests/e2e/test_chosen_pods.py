"""The real Job controller stops no other pods than were chosen, and counts none of them as failed."""

import pytest

from tests.e2e.test_topology import ONE_RACK, add_node, set_up, settled, tear_down
from tests.properties.world import INDEX_LABEL
from tests.support.team import PREEMPTING, container, next_second
from tidegate.api import names
from tidegate.sandbox.node import STOP_SECONDS
from tidegate.sandbox.plane import CONTROLLER_MANAGER

RANKS = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true", names.RESIZE_ANNOTATION: "true"}
IN_PAIRS = {
    f"{names.GROUP}/podset-slice-required-topology": names.HOSTNAME_LABEL,
    f"{names.GROUP}/podset-slice-size": "2",
}


def by_index(team, job="train"):
    return {int(pod.metadata.labels[INDEX_LABEL]): pod for pod in team.pods(job)}


async def replace_pod(team, pod):
    """Delete it without a failure, after which its Job would back off."""
    await team.edit("Pod", pod.metadata.name, metadata={"finalizers": None})
    await team.client.delete(team.path("Pod", pod.metadata.name), {"gracePeriodSeconds": 0})


async def with_index_0_the_newest(team, **options):
    """That is the pod which Kubernetes would stop first."""
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("train", 4, minimum=1, completionMode="Indexed", **options)
    first = by_index(team)[0]
    await next_second()
    await replace_pod(team, first)
    await team.until(lambda: by_index(team).get(0, first).metadata.uid != first.metadata.uid, "a new index 0")


async def leave_note_of_a_shrink(team):
    note = {"annotations": {names.SHRINKING_ANNOTATION: "TerminatingOrFailed"}}
    await team.edit("Job", "train", metadata=note, spec={"podReplacementPolicy": "Failed"})


async def is_as_its_owner_made_it(team):
    await team.shows("Job", "train", "spec", podReplacementPolicy="TerminatingOrFailed")
    job = team.get("Job", "train")
    assert names.SHRINKING_ANNOTATION not in job.metadata.annotations
    assert not job.status.get("failed")


async def test_a_shrink_stops_the_highest_indexes_and_makes_no_other_pod(team):
    await with_index_0_the_newest(team, behaviour={STOP_SECONDS: "3"})
    await team.start("urgent", 2, priority=9)
    assert (sorted(by_index(team)), team.pods_ever("train"), team.peak_cpu) == ([0, 1], 4 + 1, 4)
    await is_as_its_owner_made_it(team)


async def test_the_lowest_indexes_run_on_even_if_the_others_end_so_fast_that_they_are_replaced(team):
    await with_index_0_the_newest(team)
    staying = {by_index(team)[index].metadata.uid for index in (0, 1)}
    await team.start("urgent", 2, priority=9)
    assert ({pod.metadata.uid for pod in team.pods("train")}, team.peak_cpu) == (staying, 4)
    await is_as_its_owner_made_it(team)


async def test_a_pod_that_is_not_ready_goes_before_a_higher_index(team):
    await with_index_0_the_newest(team, behaviour={STOP_SECONDS: "2"})  # one that ends at once may be replaced
    await team.until(lambda: by_index(team)[0].condition("Ready").get("status") == "True", "index 0 to be ready")
    for index in (0, 1):
        not_ready = {"conditions": [{"type": "Ready", "status": "False"}]}
        await team.edit("Pod", by_index(team)[index].metadata.name, status=not_ready)
    await team.shows("Job", "train", "status", ready=2)  # by then every watch has brought the news
    await team.start("urgent", 1, priority=9)
    assert sorted(by_index(team)) == [0, 2, 3]


async def test_its_owner_lowers_the_size_without_losing_index_0(team):
    await with_index_0_the_newest(team)
    await team.edit("Job", "train", spec={"parallelism": 2})
    await team.is_charged(2)
    assert sorted(by_index(team)) == [0, 1]
    await team.shows("Job", "train", "spec", parallelism=2)
    await is_as_its_owner_made_it(team)


async def test_its_owner_lowers_the_completions_together_with_the_size(team):
    await with_index_0_the_newest(team, completions=4)
    await team.edit("Job", "train", spec={"parallelism": 2, "completions": 2})
    await team.is_charged(2)
    assert sorted(by_index(team)) == [0, 1]


async def test_of_pods_that_are_all_unbound_the_lowest_indexes_stay(team):
    def indexes():
        return sorted(
            int(pod.metadata.labels[INDEX_LABEL]) for pod in team.all("pods") if INDEX_LABEL in pod.metadata.labels
        )

    await team.queue(cpu=40, **PREEMPTING)
    gated = {"schedulingGates": [{"name": "example.com/later"}]}
    await team.submit("train", 40, minimum=1, completionMode="Indexed", pod=gated)
    await team.shows("Job", "train", "status", active=40)
    await team.start("urgent", 20, priority=9)
    await team.until(lambda: indexes() == [*range(20)], "the lowest indexes")
    await is_as_its_owner_made_it(team)


@pytest.fixture
def default_rate_limit(team):
    """kube-controller-manager as clusters run it. A pod then waits between losing its finalizer and its deletion."""
    processes = team.plane.processes
    fast = processes[CONTROLLER_MANAGER].args
    processes.start(CONTROLLER_MANAGER, *(part for part in fast if not str(part).startswith("--kube-api-")))
    yield
    processes.start(CONTROLLER_MANAGER, *fast)


@pytest.mark.usefixtures("default_rate_limit")
async def test_a_stop_in_the_middle_of_a_shrink_counts_no_failure(team):
    await team.queue(cpu=40)
    await team.start("train", 40, minimum=2, completionMode="Indexed", behaviour={STOP_SECONDS: "3"})
    await team.edit("Job", "train", metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    await team.until(lambda: any(not pod.metadata.finalizers for pod in team.pods("train")), "the stop to begin")
    await leave_note_of_a_shrink(team)
    await team.is_charged(0)
    await is_as_its_owner_made_it(team)


async def test_a_pod_that_is_lost_while_the_chosen_ones_stop_is_replaced_at_once(team):
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("train", 4, minimum=1, completionMode="Indexed", behaviour={STOP_SECONDS: "8"})
    await team.submit("urgent", 2, priority=9)
    await team.shows("Job", "train", "spec", parallelism=2)
    await is_as_its_owner_made_it(team)
    await replace_pod(team, by_index(team)[1])
    await team.until(lambda: team.pods_ever("train") == 5, "a new index 1")
    assert (team.granted("train"), team.peak_cpu) == (4, 4)


async def test_a_pod_that_outlives_a_shrink_is_counted_again(team):
    await team.queue(cpu=1)
    await team.start("train", 1, completions=1, completionMode="Indexed")
    name = by_index(team)[0].metadata.name
    await team.edit("Pod", name, metadata={"finalizers": None})  # as a controller that then crashed has left them
    await leave_note_of_a_shrink(team)
    await team.until(lambda: team.get("Job", "train").metadata.generation > 3, "the policy to be put back")
    await is_as_its_owner_made_it(team)
    await team.end_pods("train", 1)
    await team.has("train", "Finished", reason="Succeeded")


@pytest.mark.parametrize("flags", [(), ("--server-side",)])
async def test_ranks_keep_a_replacement_policy_that_their_owner_has_applied(team, flags):
    shape = {"completions": 4, "completionMode": "Indexed", "podReplacementPolicy": "TerminatingOrFailed"}
    await team.kubectl(
        "apply", *flags, "-f", "-", manifest=team.manifest("train", 4, minimum=2, annotations=RANKS, **shape)
    )
    assert (await team.client.get(team.path("Job", "train")))["spec"].items() >= shape.items()


@pytest.mark.parametrize("flags", [(), ("--server-side", "--force-conflicts")])
async def test_ranks_get_their_policies_and_a_second_apply_trips_over_nothing(team, flags):
    await team.queue(cpu=3)
    manifest = team.manifest("train", 4, minimum=2, annotations=RANKS, completions=4, completionMode="Indexed")
    await team.kubectl("apply", *flags, "-f", "-", manifest=manifest)
    await team.runs(train=3)
    await team.kubectl("apply", *flags, "-f", "-", manifest=manifest)
    stored = (await team.client.get(team.path("Job", "train")))["spec"]
    assert (stored["podReplacementPolicy"], stored["parallelism"]) == ("Failed", 3)
    await team.edit("Pod", by_index(team)[0].metadata.name, status={"phase": "Succeeded"})
    await team.has("train", "Finished", reason="Succeeded")


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"completionMode": "Indexed"},
        {"completionMode": "Indexed", "completions": 6, "annotations": RANKS},
    ],
    ids=["plain", "indexed", "ranks"],
)
async def test_a_shrink_clears_one_whole_node_for_a_preemptor(team, controller, shape):
    await set_up(team, a1=3, a2=3)
    await team.submit("train", 6, minimum=3, behaviour=ONE_RACK | {STOP_SECONDS: "2"}, **shape)
    await settled(team, train=6)
    await team.submit("urgent", 1, priority=9, pod={"containers": [container(cpu=3)]})
    await team.is_told("train", "Shrunk")
    await controller.start()  # the choice outlives a restart
    after = await settled(team, train=3, urgent=1)
    assert (len(after["train"]), team.pods_ever("train")) == (1, 6)
    assert not shape or sorted(by_index(team)) == [0, 1, 2]
    assert not team.get("Job", "train").status.get("failed")
    await tear_down(team, "train", "urgent")


async def test_a_shrink_after_a_lost_node_keeps_the_healthy_pods(team):
    await set_up(team, a1=2)
    slow = {STOP_SECONDS: "3"}  # no kubelet ends the pods of a lost node at once
    await team.submit("train", 4, minimum=2, behaviour=ONE_RACK | slow)
    await settled(team, train=2)
    await next_second()
    await add_node(team, "a2", 2)  # its pods are the newest, which Kubernetes would stop
    await settled(team, train=4)
    await team.delete("a1", "Node")
    assert await settled(team, train=2) == {"train": {"a2": 2}}
    assert team.pods_ever("train") == 4
    await tear_down(team, "train")


async def test_a_pod_that_has_no_place_goes_before_those_that_are_not_ready_on_a_cordoned_node(team):
    await set_up(team, a1=4)
    await team.submit("train", 4, minimum=2, behaviour=ONE_RACK)
    await settled(team, train=4)
    lost, *staying = team.pods("train")
    for pod in staying:
        await team.edit("Pod", pod.metadata.name, status={"conditions": [{"type": "Ready", "status": "False"}]})
    await team.edit("Node", "a1", spec={"unschedulable": True})
    await replace_pod(team, lost)
    await team.until(lambda: team.granted("train") == 3, "the shrink")
    assert {pod.metadata.uid for pod in team.pods("train")} == {pod.metadata.uid for pod in staying}
    await tear_down(team, "train")


async def test_a_preemptor_is_told_that_it_waits_for_ranks_to_meet(team):
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("train", 4, minimum=2, annotations=RANKS, completions=4, completionMode="Indexed")
    await team.start("first", 1, priority=9)
    told = await team.enqueue("second", 1, priority=9)
    assert "They are left to meet, and are shrunk at " in told["message"]
    assert sorted(by_index(team)) == [0, 1, 2]


async def test_ranks_on_a_lost_node_are_made_again_with_no_failure(team):
    await set_up(team, a1=2, a2=2)
    await team.submit("train", 4, minimum=2, annotations=RANKS, completions=4, completionMode="Indexed")
    await settled(team, train=4)
    await team.delete("a1", "Node")
    await team.is_told("train", "Shrunk")
    await team.until(lambda: team.granted("train") == 2, "the shrink")
    assert (await settled(team, train=2), sorted(by_index(team))) == ({"train": {"a2": 2}}, [0, 1])
    assert not team.get("Job", "train").status.get("failed")
    await tear_down(team, "train")


async def test_index_0_goes_first_if_its_node_is_unreachable(team):
    await set_up(team, a1=2, a2=2)
    await team.submit("train", 4, minimum=2, completionMode="Indexed", behaviour=ONE_RACK)
    await settled(team, train=4)
    node = by_index(team)[0].spec["nodeName"]
    unknown = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
    await team.client.patch(f"/api/v1/nodes/{node}/status", {"status": unknown})
    for pod in team.pods("train"):
        if pod.spec["nodeName"] == node:
            await team.edit("Pod", pod.metadata.name, status={"conditions": [{"type": "Ready", "status": "False"}]})
    await team.edit("Job", "train", spec={"parallelism": 2})
    await team.until(lambda: team.granted("train") == 2, "the shrink")
    assert node not in {pod.spec["nodeName"] for pod in team.pods("train")}
    await tear_down(team, "train")


async def test_pods_in_slices_start_grow_and_shrink_by_whole_slices(team):
    await set_up(team, a1=3, a2=3)
    await team.submit("train", 6, minimum=1, behaviour=IN_PAIRS, completionMode="Indexed")
    assert await settled(team, train=4) == {"train": {"a1": 2, "a2": 2}}
    await add_node(team, "a0", 3)
    assert await settled(team, train=6) == {"train": {"a0": 2, "a1": 2, "a2": 2}}
    await team.submit("urgent", 1, priority=9, pod={"containers": [container(cpu=2)]})
    after = await settled(team, train=4, urgent=1)
    assert (sorted(after["train"].values()), 0 in by_index(team)) == ([2, 2], True)
    await tear_down(team, "train", "urgent")
