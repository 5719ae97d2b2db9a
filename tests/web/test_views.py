"""The front door of the views, without a browser."""

import json
from unittest.mock import Mock

import pytest

from tests.answers.plays import cluster, job, queue
from tests.answers.test_nodes import objects, played
from tidegate.answers.page import Views, listing
from tidegate.errors import CommandError, HiddenError, NotFoundError


@pytest.mark.parametrize("view", ["frame", "overview", "job", "usage", "racks"])
def test_a_view_is_json_and_the_same_when_asked_again(view):
    views = Views(played(*objects("nodes"))[0], ["a note"])
    first = json.dumps(views.show(view, {"name": "default/wide"}))
    assert json.dumps(views.show(view, {"name": "default/wide"})) == first


@pytest.mark.parametrize(
    ("view", "query", "error", "words"),
    [
        ("graph", {}, NotFoundError, "there is no view 'graph'"),
        ("job", {}, CommandError, "names no Job"),
        ("job", {"name": "theirs/train"}, HiddenError, "Only the Jobs of namespace default"),
        ("usage", {"hours": "1.5"}, CommandError, "hours: must be a whole number"),
        ("overview", {"search": "x" * 4001}, CommandError, "search: must have at most"),
    ],
)
def test_a_bad_question_is_refused(view, query, error, words):
    with pytest.raises(error, match=words):
        Views(cluster(queue(1), hidden=["Job"]), []).show(view, query)


def test_the_jobs_are_listed_once_and_only_for_a_view_that_shows_them(monkeypatch):
    counted = Mock(wraps=listing.status)
    monkeypatch.setattr(listing, "status", counted)
    views = Views(cluster(queue(1), job("mine")), [])
    for view in ("frame", "job", "usage", "racks"):
        views.show(view, {"name": "default/mine"})
    assert counted.call_count == 0
    for search in ("", "mine"):
        views.show("overview", {"search": search})
    assert counted.call_count == 1
