"""What a Job that is resized gets at its creation, and what it is refused or warned of."""

import json

import pytest

from tests.lifecycle.story import TEMPLATE, Story, job
from tests.properties.world import merged
from tests.webhooks.test_reviews import FOLLOW, edit, review, started
from tidegate.api import names

RESIZED = FOLLOW | {names.RESIZE_ANNOTATION: "true"}


def ranks(marks=RESIZED, **spec):
    return job(least=2, annotations=marks, completionMode="Indexed", completions=4, **spec)


def test_ranks_get_only_the_policies_that_their_owner_has_not_set():
    spec = review(Story(), ranks(podReplacementPolicy="TerminatingOrFailed")).stored["spec"]
    assert (spec["podReplacementPolicy"], spec["successPolicy"]) == ("Failed", {"rules": [{"succeededIndexes": "0"}]})

    own = {"podReplacementPolicy": "TerminatingOrFailed", "successPolicy": {"rules": [{"succeededCount": 2}]}}
    applied = ranks(RESIZED | {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": own})}, **own)
    assert review(Story(), applied).stored == applied


def test_a_group_that_is_not_resized_or_is_stored_already_gets_no_policy():
    assert review(Story(), ranks(FOLLOW)).stored == ranks(FOLLOW)
    joining = merged(ranks(), {"metadata": {"resourceVersion": "7"}})
    assert review(Story(), joining, merged(joining, {"metadata": {"labels": None}})).stored == joining


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        ({"maxFailedIndexes": 3}, "spec.maxFailedIndexes"),
        ({"successPolicy": {"rules": [{"succeededIndexes": "0-2"}]}}, "spec.successPolicy.rules[0]"),
        ({"successPolicy": {"rules": [{"succeededCount": 1}, {"succeededCount": 3}]}}, "spec.successPolicy.rules[1]"),
    ],
)
def test_a_policy_that_would_block_a_shrink_is_refused(spec, path):
    assert f"{path}: cannot go with resizing: it needs 3 completions" in review(Story(), ranks(**spec)).refusal
    assert review(Story(), ranks(FOLLOW, **spec)).stored


@pytest.mark.parametrize(
    ("container", "is_warned"),
    [
        ({"command": ["torchrun", "train.py"]}, True),
        ({"command": ["sh", "-c"], "args": ["exec python -m torch.distributed.run --nnodes=1:4 train.py"]}, True),
        ({"command": ["torchrun", "--standalone", "train.py"]}, False),
        ({"command": ["torchrun", "--nnodes", "1", "train.py"]}, False),
        ({"command": ["python", "train.py"]}, False),
    ],
)
def test_torchrun_with_a_minimum_is_warned_unless_its_completions_follow(container, is_warned):
    template = {"spec": {"containers": [TEMPLATE["spec"]["containers"][0] | container]}}
    assert ("runs torchrun" in review(Story(), job(least=2, template=template)).warnings) == is_warned
    assert not review(Story(), ranks(template=template)).warnings
    assert not review(Story(), job(template=template)).warnings
    assert not review(Story(), job(least=4, template=template)).warnings


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (names.SIZES_ANNOTATION, "2,8", "must list the parallelism of 4"),
        (names.SIZES_ANNOTATION, "0,4", "whole numbers of pods above 0"),
        (names.SIZES_ANNOTATION, "2;4", "whole numbers of pods above 0"),
        (names.SIZES_ANNOTATION, "", "whole numbers of pods above 0"),
        (names.SIZES_ANNOTATION, "4," * 256 + "4", "up to 256"),
        (names.GROW_AFTER_ANNOTATION, "5m", "a whole number of seconds"),
    ],
)
def test_a_bad_annotation_is_refused_by_name(key, value, cause):
    refusal = review(Story(), job(annotations={key: value})).refusal
    assert key in refusal and cause in refusal


@pytest.mark.parametrize(
    ("sizes", "cause"), [("2,3,5", "3 is no whole number of the template's slices of 2"), ("2,4,5", "")]
)
def test_the_smaller_sizes_must_be_whole_slices(sizes, cause):
    slices = {f"{names.GROUP}/podset-slice-required-topology": "rack", f"{names.GROUP}/podset-slice-size": "2"}
    template = TEMPLATE | {"metadata": {"annotations": slices}}
    refusal = review(Story(), job("train", 5, annotations={names.SIZES_ANNOTATION: sizes}, template=template)).refusal
    assert cause in refusal and bool(refusal) == bool(cause)


def test_a_running_job_can_be_given_only_a_listed_size():
    story = started(annotations={names.SIZES_ANNOTATION: "2,4,8"})
    assert "must list the parallelism of 3" in edit(story, spec={"parallelism": 3}).refusal
    assert edit(story, spec={"parallelism": 2}).stored["spec"]["parallelism"] == 2


def test_ranks_with_a_rule_that_a_shrink_could_trigger_are_warned():
    policy = {"rules": [{"action": "FailJob"}]}
    assert "may match a FailJob rule" in review(Story(), ranks(podFailurePolicy=policy)).warnings
