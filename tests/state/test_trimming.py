"""The controller keeps little of a Job, and nothing that it writes is the worse for it."""

import pytest

from tests.lifecycle.story import TEMPLATE, Story
from tests.properties.world import NAMESPACE, merged
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.configuration import ObjectRetentionPolicies
from tidegate.state.trimming import is_stub

APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": "x" * 5000}
LARGE = merged(TEMPLATE, {"spec": {"volumes": [{"name": "data", "hostPath": {"path": "/" + "y" * 5000}}]}})


def kept(story, name="job"):
    return story.state.store.jobs.by_key.get(f"{NAMESPACE}/{name}")


def copied(story, name="job"):
    (pods,) = story.api.objects[kinds.WORKLOAD][story.workload(name).metadata.name]["spec"]["podSets"]
    return pods


def relist(story):
    for kind in (kinds.JOB, kinds.WORKLOAD):
        story.api.unseen[kind].extend(story.api.get(kind, name) for name in story.api.objects[kind])
    story.wait()


def finished(**settings):
    story = Story(**settings)
    story.submit("job", 1, completions=1, template=LARGE)
    story.succeed("job", 1)
    story.wait()
    return story


@pytest.mark.parametrize("cpu", [0, 4], ids=["waiting", "running"])
def test_a_job_is_trimmed_once_its_workload_has_the_whole_template_and_is_never_read(cpu, monkeypatch):
    story, parameter = Story(cpu), {"provreq.kueue.x-k8s.io/Note": "z" * 100}
    monkeypatch.setattr("tidegate.state.tasks.Reread", None)
    story.submit("job", 4, template=LARGE, annotations=APPLIED | parameter)
    assert copied(story)["template"] == LARGE
    assert kept(story).metadata.annotations == parameter
    assert "yyy" not in repr((kept(story).source, kept(story).pod_sets, story.state.store.records))


def test_equal_pods_are_kept_once():
    story = Story(0)
    story.submit("a", 1)
    story.submit("b", 1)
    copies = [record.workload.spec.pod_sets[0].template for record in story.state.store.records.values()]
    assert len({id(each.spec) for each in (*copies, kept(story, "a").template, kept(story, "b").template)}) == 1


def test_a_workload_that_is_made_again_gets_the_whole_template():
    story = Story(0)
    story.submit("job", 4, template=LARGE)
    before = story.workload("job").metadata
    story.api.delete(kinds.WORKLOAD, before.name)
    story.wait()
    assert story.workload("job").metadata.uid != before.uid
    assert copied(story)["template"] == LARGE


def test_an_edit_while_no_controller_ran_is_copied_whole():
    story = Story(0)
    story.submit("job", 4, template=LARGE)
    story.api.patch(kinds.JOB, "job", {"spec": {"parallelism": 3}})
    story.restart()
    assert kept(story).is_trimmed
    story.wait()
    assert (copied(story)["count"], copied(story)["template"]) == (3, LARGE)


def test_a_trimmed_job_is_still_refused_for_its_resource_claims():
    story = Story()
    story.submit("job", 1, template=merged(LARGE, {"spec": {"resourceClaims": [{"name": "gpu"}]}}))
    assert kept(story).is_trimmed and "resourceClaims" in kept(story).faults()[0]


@pytest.mark.parametrize("then", [Story.wait, relist, Story.restart])
def test_of_a_finished_job_a_stub_is_kept_which_retention_deletes(then):
    policies = parse(ObjectRetentionPolicies, {"workloads": {"afterFinished": "100s"}})
    story = finished(object_retention_policies=policies)
    then(story)
    story.wait(50)
    (record,) = story.state.store.records.values()
    assert is_stub(record.workload) and kept(story) is None and story.api.objects[kinds.WORKLOAD]
    assert story.state.catalog.owners.uid_of(kinds.JOB, f"{NAMESPACE}/job") == story.job("job").metadata.uid
    story.wait(50)
    relist(story)
    assert not story.api.objects[kinds.WORKLOAD] and not story.state.store.records and kept(story) is None


def test_a_finished_job_is_accounted_for_once_however_often_it_is_seen():
    story = finished()
    totals, writes = dict(story.accounts.totals(story.api.now)), len(story.writes)
    relist(story)
    story.edit_workload("job", metadata={"labels": {"seen": "yes"}})
    story.api.remove(kinds.WORKLOAD, story.workload("job").metadata.name)
    story.wait()
    assert dict(story.accounts.totals(story.api.now)) == totals and any(totals.values())
    assert [record.outcome for record in story.accounts.records] == ["Succeeded"]
    assert len(story.writes) == writes


def test_a_stub_serves_no_other_job():
    story = finished()
    story.submit("next", 1, labels={names.PREBUILT_WORKLOAD_LABEL: story.workload("job").metadata.name})
    assert any("has served another Job" in event["message"] for event in story.events())


def test_a_finished_job_that_was_dropped_too_soon_is_read_before_its_workload_goes():
    story = Story()
    story.submit("job", 1, completions=1)
    story.late = {kinds.JOB, kinds.POD}
    story.succeed("job", 1)
    story.state.store.jobs.remove(f"{NAMESPACE}/job")  # as a standby does that has yet to see its Workload
    story.late = {kinds.JOB}
    story.wait()
    assert story.condition("job", "Finished") == ("True", "Succeeded")
