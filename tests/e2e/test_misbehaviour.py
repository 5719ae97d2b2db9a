"""What Kubernetes itself makes of a stop, and the ways round a queue that its API offers."""

import pytest

from tests.support.team import PREEMPTING, container
from tidegate.api import names
from tidegate.kube.errors import ApiError
from tidegate.sandbox.node import STOP_SECONDS


async def test_a_preempted_work_queue_with_a_success_fails_and_says_why(team):
    await team.queue(cpu=3, **PREEMPTING)
    await team.start("drain", 3, completions=None)
    await team.end_pods("drain", 1)
    await team.start("urgent", 3, priority=9)
    await team.has("drain", "Finished", reason="Failed")
    await team.until(lambda: team.get("Job", "drain").condition("Failed"), "the Job to fail")
    failed = team.get("Job", "drain").condition("Failed")
    assert (failed["reason"], "Preempted for Workload" in failed["message"]) == ("Evicted", True)


async def test_a_shrink_that_a_policy_refuses_becomes_an_eviction(team):
    policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"], "operations": ["*"]}
    own = {"matchLabels": {"kubernetes.io/metadata.name": team.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": own},
        "validations": [{"expression": "object.spec.parallelism != 3", "message": "never three"}],
    }
    binding = {"policyName": team.namespace, "validationActions": ["Deny"]}
    await team.client.create(f"{policies}ies", {"metadata": {"name": team.namespace}, "spec": policy})
    await team.client.create(f"{policies}ybindings", {"metadata": {"name": team.namespace}, "spec": binding})
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("train", 4, minimum=1)
    with pytest.raises(ApiError, match="never three"):
        while True:  # until the policy is in force
            await team.client.create(team.path("Job"), team.manifest("probe", 3), params={"dryRun": "All"})
    await team.start("urgent", 1, priority=9)
    await team.is_told("train", "Stopped", "refuses to shrink", "never three")
    assert team.peak_cpu == 4


async def test_a_jobs_pod_cannot_be_resized_to_more(team):
    await team.queue(cpu=2)
    await team.start("job", 1)
    pod = team.pods("job")[0].metadata.name
    state = {"ready": True, "restartCount": 0, "imageID": "", "state": {"running": {}}}
    await team.edit("Pod", pod, status={"containerStatuses": [container(cpu=1) | state]})  # as a kubelet does
    larger = {"spec": {"containers": [container(cpu=8)]}}
    with pytest.raises(ApiError, match="has quota for 1 cpu"):
        await team.client.patch(team.path("Pod", pod) + "/resize", larger)


async def test_jobs_from_an_outage_are_charged_and_only_those_that_do_not_fit_are_stopped(team, controller):
    await team.queue(names.DEFAULT_LOCAL_QUEUE, cpu=3, **PREEMPTING)
    controller.kill()
    await team.start("fits", 2, queue=None, behaviour={STOP_SECONDS: "2"})
    await team.start("large", 4, queue=None)
    await controller.start()
    await team.runs(fits=2, large=0)
    await team.is_charged(2, names.DEFAULT_LOCAL_QUEUE)
    assert team.pods_ever("fits") == 2
    assert [pod.metadata.labels[names.POD_SET_LABEL] for pod in team.pods("fits")] == ["main", "main"]
