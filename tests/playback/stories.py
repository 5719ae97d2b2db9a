"""Reads estimates off a Story."""

from tests.properties.world import NAMESPACE
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.api import kinds


def status_of(story):
    """What `tidegate status` says. It is shown no pods, since a Story's pods never report that they run."""
    objects = []
    for kind, stored in story.api.objects.items():
        if kind is not kinds.POD:
            objects += [story.api.get(kind, name) for name in stored]
    return status(Model(Snapshot(objects, story.state.configuration, story.api.now, NAMESPACE)), None)
