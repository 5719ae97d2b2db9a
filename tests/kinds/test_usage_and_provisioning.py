"""Every described kind has a submitter, is counted, and can ask for nodes."""

import base64
import json

import pytest

from tests.kinds.operators import KINDS, KindsStory, manifest
from tests.lifecycle.test_provisioning import add_check, counts, say
from tests.properties.world import merged
from tidegate.api import names
from tidegate.lifecycle.metering import MeterReading
from tidegate.state.accounts import usage_record
from tidegate.webhooks.reviews import Reviewer


def signed(body, user):
    return merged(body, {"metadata": {"annotations": {names.SUBMITTER_ANNOTATION: user}}})


def submitter_set(story, new, old=None):
    kind = {"group": KINDS[new["kind"]].group, "kind": new["kind"]}
    who = {"operation": "UPDATE" if old else "CREATE", "userInfo": {"username": "sender"}}
    request = {"uid": "1", "kind": kind, "namespace": "team", "object": new, "oldObject": old} | who
    response = json.loads(Reviewer(story.state, "us").review(json.dumps({"request": request}).encode()))["response"]
    return [each["value"] for each in json.loads(base64.b64decode(response["patch"])) if "~1submitter" in each["path"]]


@pytest.mark.parametrize("kind", KINDS)
def test_the_submitter_cannot_be_forged_and_reaches_the_record(kind):
    story = KindsStory()
    assert submitter_set(story, signed(manifest(kind), "forged")) == ["sender"]
    story.send(kind, **signed({}, "first"))
    assert submitter_set(story, signed(story.stored, "forged"), story.stored) == ["first"]
    record = usage_record(story.workload("train"), story.state.catalog)
    assert (record.kind, record.user) == (kind, "first")
    assert MeterReading.of(record.usage).held == story.state.counters.of_cluster_queue["q"].used


@pytest.mark.parametrize("kind", KINDS)
def test_nodes_are_asked_for_every_pod_set(kind):
    story = add_check(KindsStory())
    story.send(kind)
    asked = counts(story, "train")
    assert story.sizes() == {}
    say(story, "Provisioned", job="train")
    assert [*story.sizes().values()] == asked
