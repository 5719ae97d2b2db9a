"""What `check` says of quotas, given Nodes."""

from tests.api.manifests import manifest
from tests.cli.test_check import findings

GPU = "example.com/gpu"


def node(name, pool, gpus=8):
    metadata = {"name": name, "labels": {"pool": pool}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": {GPU: gpus}}}


def flavor(name, **labels):
    return manifest("ResourceFlavor", name, spec={"nodeLabels": labels})


def holder(name, kind="ClusterQueue", resource=GPU, **quotas):
    flavors = [{"name": key, "resources": [{"name": resource, "nominalQuota": value}]} for key, value in quotas.items()]
    spec = {"resourceGroups": [{"coveredResources": [resource], "flavors": flavors}]}
    return manifest(kind, name, spec=spec | ({"namespaceSelector": {}} if kind == "ClusterQueue" else {}))


NODES = [node("one", "new"), node("two", "new"), node("three", "old")]


def test_the_quotas_of_queues_and_cohorts_are_compared_with_the_flavors_nodes():
    setup = flavor("new", pool="new"), holder("a", new=10), holder("b", new=6)
    assert findings(*setup, *NODES) == []
    (warning,) = findings(*setup, holder("all", "Cohort", new=4), flavor("plain"), *NODES)
    assert warning.startswith("warning: ResourceFlavor new: ")
    assert f"the 2 Nodes that it selects: 20 {GPU} against 16;" in warning


def test_flavors_that_share_nodes_are_counted_together_and_once():
    flavors = flavor("any"), flavor("spare"), flavor("old", pool="old")
    (warning,) = findings(*flavors, holder("a", any=10, spare=10, old=5), *NODES)
    assert "of any, spare, old" in warning
    assert f"25 {GPU} against 24" in warning


def test_a_flavor_that_selects_no_node_has_nothing():
    (warning,) = findings(flavor("typo", pool="nwe"), holder("a", typo=1), *NODES)
    assert f"the 0 Nodes that it selects: 1 {GPU} against 0" in warning


def test_nothing_is_said_without_nodes_of_no_limit_or_of_a_made_up_resource():
    assert findings(flavor("any"), holder("a", any=99)) == []
    assert findings(flavor("any"), holder("a", any="1P"), *NODES) == []
    resources = {"transformations": [{"input": GPU, "outputs": {"example.com/credits": 2}}]}
    settings = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "resources": resources}
    assert findings(settings, flavor("any"), holder("a", resource="example.com/credits", any=99), *NODES) == []
