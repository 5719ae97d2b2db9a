import pytest

from tests.api.manifests import cluster_queue, groups, job, manifest, model, template, workload
from tidegate.api import names
from tidegate.api.advice import Known, warnings

KNOWN = Known(
    local_queues={"default/q", "default/training", "other/private"},
    cluster_queues={"q", "shared"},
    flavors={"any"},
    admission_checks={"budget"},
    workload_priority_classes={"urgent"},
    priority_classes={"batch-low"},
    cohorts={"company"},
    cohort_of_queue={"q": "reserch", "shared": "research"},
)


def with_pod(**fields):
    return {"spec": template()["spec"] | fields}


@pytest.mark.parametrize(
    ("data", "ending"),
    [
        (job(queue="trainig"), "no LocalQueue 'trainig' in the namespace 'default'; did you mean 'training'?"),
        (job(queue="private"), "no LocalQueue 'private' in the namespace 'default'"),
        (job(queue="shared"), "only a ClusterQueue of that name"),
        (workload(queueName="trainig"), "did you mean 'training'?"),
        (job(labels={names.PRIORITY_CLASS_LABEL: "urgnet"}), "did you mean 'urgent'?"),
        (job(template=with_pod(priorityClassName="batch-lo")), "did you mean 'batch-low'?"),
        (cluster_queue(priorityClassName="Urgent"), "did you mean 'urgent'?"),
        (cluster_queue(resourceGroups=groups("anyy", cpu=1)), "did you mean 'any'?"),
        (cluster_queue(admissionChecksStrategy={"admissionChecks": [{"name": "budgt"}]}), "did you mean 'budget'?"),
        (manifest("LocalQueue", spec={"clusterQueue": "sharde"}), "did you mean 'shared'?"),
        (cluster_queue(reserveAfterSeconds=1, queueingStrategy="StrictFIFO"), "backfill takes BestEffortFIFO"),
        (job(labels={names.BACKFILL_ANNOTATION: "true"}), "is ignored; it must be an annotation"),
        (manifest("LocalQueue"), "the queue admits nobody"),
        (manifest("ClusterQueue"), "the queue admits nobody; {} lets every namespace in"),
        (cluster_queue(cohortName="reserch"), "did you mean 'research'?"),
        (manifest("Cohort", spec={"parentName": "compny"}), "did you mean 'company'?"),
        (job(template=template(memory="400m")), "did you mean 400Mi?"),
        (cluster_queue(resourceGroups=groups(memory="400m")), "did you mean 400Mi?"),
        (job(labels={names.MIN_PARALLELISM_ANNOTATION: "1"}), "is ignored; it must be an annotation"),
        (job(annotations={"tidegate.dev/resise": "true"}), "did you mean an annotation tidegate.dev/resize?"),
        (job(annotations={"kueue.x-k8s.io/hold": "true"}), "did you mean an annotation tidegate.dev/hold?"),
        (job(annotations={"kueue.x-k8s.io/min-parallelism": "1"}), "kueue.x-k8s.io/job-min-parallelism?"),
        (
            job(template=template() | {"metadata": {"annotations": {names.MIN_PARALLELISM_ANNOTATION: "1"}}}),
            "it belongs in the Job's own metadata.annotations",
        ),
    ],
)
def test_a_likely_mistake_gets_one_warning_with_its_cure(data, ending):
    (warning,) = warnings(model(data), KNOWN)
    assert warning.endswith(ending)


@pytest.mark.parametrize(
    "metadata",
    [
        {"annotations": {names.QUEUE_LABEL: "q"}},
        {"labels": {"kueue.x-k8s.io/queue": "q"}},
        {"labels": {"kueue.x-k8s.io/queueName": "q"}},
        {"labels": {"kueue.k8s.io/queue-name": "q"}},
        {"labels": {"queue.x-k8s.io/queue-name": "q"}},
        {"labels": {"queue-name": "q"}},
        {"labels": {"app": "x"}, "template": template() | {"metadata": {"labels": {names.QUEUE_LABEL: "q"}}}},
    ],
)
def test_a_misplaced_queue_name_is_said_to_escape_every_quota(metadata):
    (warning,) = warnings(model(job(queue=None, **metadata)), KNOWN)
    assert "outside every quota" in warning


@pytest.mark.parametrize(
    "data",
    [
        job(labels={names.PRIORITY_CLASS_LABEL: "urgent", "hold": "x", "example.com/queue-name": "x"}),
        job(annotations={names.WANTED_PARALLELISM_ANNOTATION: "4", names.RUN_SECONDS_ANNOTATION: "9"}),
        job(annotations={"scheduling.volcano.sh/queue-name": "x"}, template=template(cpu="400m")),
        job(template=with_pod(priorityClassName="system-node-critical")),
        job(queue=None, template=template(memory="400m")),
        job(template={"spec": {"containers": "junk"}}),
        cluster_queue(cohortName="research", priorityClassName="batch-low"),
        cluster_queue(cohortName="sales"),
    ],
)
def test_what_is_fine_or_not_ours_gets_no_warning(data):
    assert warnings(model(data), KNOWN) == []


def test_nothing_is_called_missing_where_nothing_is_known():
    assert warnings(model(job(queue="any", labels={names.PRIORITY_CLASS_LABEL: "any"})), Known()) == []
