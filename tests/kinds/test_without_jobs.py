"""A Configuration whose frameworks leave out batch/job."""

import pytest

from tests.kinds.operators import KindsStory, reviewed
from tests.lifecycle.story import job
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.webhooks import registration

SETTINGS = {"manageJobsWithoutQueueName": True, "integrations": {"frameworks": ["jobset.x-k8s.io/jobset"]}}


@pytest.mark.parametrize("queue", ["q", None])
def test_a_job_is_left_alone(queue):
    story = KindsStory(**SETTINGS)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    sent = merged(job("free", 9, suspend=False), {"metadata": {"labels": {names.QUEUE_LABEL: queue}}})
    assert reviewed(story.state, kinds.JOB, sent) == (sent, "")
    story.api.create(kinds.JOB, sent)
    story.wait()
    assert story.running() == {"free": 9}
    assert not story.api.objects[kinds.WORKLOAD]


def test_a_listed_kind_is_still_queued():
    story = KindsStory(cpu=0, **SETTINGS)
    story.send("JobSet")
    assert story.stored["spec"]["suspend"]
    story.set_cpu(8)
    story.wait()
    assert not story.stored["spec"]["suspend"]


def test_no_webhook_that_can_refuse_is_called_for_a_job():
    configuration = Configuration.model_validate(SETTINGS)
    rules = registration.job_rules(configuration)
    called = rules.labelled + rules.unlabelled + rules.starting + rules.scheduled + rules.created
    assert {resource for rule in called for resource in rule["resources"]} == {"jobsets"}
    assert rules.warned == "true"
