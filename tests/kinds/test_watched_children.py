"""A kind that is not listed, but through which a listed one runs its pods."""

from tests.kinds.operators import KINDS, KindsStory, manifest, reviewed
from tidegate.api import kinds


def test_it_is_watched_but_not_queued():
    story = KindsStory(integrations={"frameworks": ["ray.io/rayservice"]})
    kind, cluster = KINDS["RayCluster"], manifest("RayCluster")
    frameworks = story.state.catalog.frameworks
    assert kind in [each.kind for each in frameworks.watched]
    assert "does not list ray.io/raycluster" in frameworks.why_not_queued(kind.api_version, kind.kind)
    assert reviewed(story.state, kind, cluster) == (cluster, "")
    story.api.create(kind, cluster)
    story.wait()
    assert not story.api.objects[kinds.WORKLOAD]
