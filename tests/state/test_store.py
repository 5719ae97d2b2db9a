"""Watches and the answers to our own requests race; the newest version must win."""

import pytest

from tidegate.api.configuration import Configuration
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import ObjectMeta
from tidegate.api.workload import Workload
from tidegate.state.store import Store

KEY = "team/work"


def version(number, uid="first"):
    return Workload(metadata=ObjectMeta(name="work", namespace="team", uid=uid, resource_version=str(number)))


@pytest.fixture
def store():
    return Store(Configuration())


@pytest.mark.parametrize(("first", "late"), [(Store.put_answer, Store.put), (Store.put, Store.put_answer)])
def test_an_older_version_from_the_other_source_is_dropped(store, first, late):
    first(store, version(10))
    late(store, version(9))
    assert store.get(WORKLOAD, KEY) == version(10)


def test_a_late_answer_does_not_bring_back_what_was_deleted(store):
    store.put(version(1))
    store.remove(WORKLOAD, version(3).metadata)
    store.put_answer(version(2))
    assert store.get(WORKLOAD, KEY) is None


def test_a_late_deletion_spares_the_successor_of_the_same_name(store):
    store.put_answer(version(5, "second"))
    store.remove(WORKLOAD, version(3).metadata)
    assert store.get(WORKLOAD, KEY) == version(5, "second")


@pytest.mark.parametrize(("source", "kept"), [(Store.put, False), (Store.put_answer, True)])
def test_a_list_removes_what_it_lacks_unless_we_may_have_just_made_it(store, source, kept):
    source(store, version(1))
    store.retain(WORKLOAD, set())
    assert (store.get(WORKLOAD, KEY) is not None) == kept
