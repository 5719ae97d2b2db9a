"""A Workload names the labels with its pods' indexes, as Kueue's does."""

from tests.kinds.test_described import running
from tidegate.api.codec import dump


def requests(story):
    return {pods.name: dump(pods.topology_request) for pods in story.workload("train").spec.pod_sets}


def test_a_job_set_has_an_index_for_each_job_and_each_pod():
    assert requests(running("JobSet"))["workers"] == {
        "podIndexLabel": "batch.kubernetes.io/job-completion-index",
        "subGroupIndexLabel": "jobset.sigs.k8s.io/job-index",
        "subGroupCount": 2,
    }


def test_the_label_joins_what_the_template_asks_for():
    asking = {"template": {"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}}}}
    story = running("PyTorchJob", spec={"pytorchReplicaSpecs": {"Worker": asking}})
    label = {"podIndexLabel": "training.kubeflow.org/replica-index"}
    assert requests(story) == {"master": label, "worker": label | {"required": "rack"}}
