import json
from dataclasses import dataclass

import pytest
import yaml

from tests.api.manifests import cluster_queue, job, manifest, workload
from tests.cli.offline import as_yaml, tidegate
from tidegate.api import names
from tidegate.errors import CommandError


@dataclass
class Converted:
    objects: dict
    notes: str
    exit_code: int

    def spec(self, key):
        return self.objects[key]["spec"]

    def quotas(self, key):
        resources = self.spec(key)["resourceGroups"][0]["flavors"][0]["resources"]
        return {quota["name"]: {field: quota[field] for field in quota if field != "name"} for quota in resources}


def convert(*manifests, flags=()):
    """Whatever comes out must pass `tidegate check`."""
    result = tidegate("convert", "-", *flags, stdin=as_yaml(*manifests))
    objects = {f"{data['kind']}/{data['metadata']['name']}": data for data in yaml.safe_load_all(result.stdout)}
    if objects:
        checked = tidegate("check", "-", stdin=result.stdout)
        assert checked.exit_code == 0, checked.stdout
    return Converted(objects, result.stderr, result.exit_code)


def volcano(name, guarantee=None, **spec):
    spec |= {"guarantee": {"resource": guarantee}} if guarantee else {}
    return {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def annotated(name, path, weights, **spec):
    annotations = {"volcano.sh/hierarchy": path, "volcano.sh/hierarchy-weights": weights}
    return volcano(name, **spec) | {"metadata": {"name": name, "annotations": annotations}}


def old(data):
    return data | {"apiVersion": "kueue.x-k8s.io/v1beta1"}


def test_deserved_is_the_nominal_quota_and_the_guarantee_stands_in_for_it():
    out = convert(volcano("a", {"cpu": 0.5, "memory": "4096Mi"}, deserved={"cpu": 8}, capability={"cpu": 12}))
    assert out.quotas("ClusterQueue/a") == {
        "cpu": {"nominalQuota": "8", "guarantee": "500m", "capability": "12"},
        "memory": {"nominalQuota": "4Gi", "guarantee": "4Gi"},
    }
    assert (out.spec("LocalQueue/a"), out.exit_code) == ({"clusterQueue": "a"}, 0)


def test_a_capability_of_zero_is_no_limit_for_cpu_and_memory_only():
    out = convert(volcano("a", {"cpu": 1}, capability={"cpu": 0, "memory": "0", "example.com/gpu": 0}))
    assert [quota.get("capability") for quota in out.quotas("ClusterQueue/a").values()] == [None, None, "0"]


def test_a_resource_that_a_queue_leaves_out_can_be_borrowed_without_limit():
    out = convert(volcano("a", deserved={"example.com/gpu": 4}), volcano("b"))
    assert out.quotas("ClusterQueue/b") == {
        name: {"nominalQuota": "0"} for name in ("cpu", "memory", "example.com/gpu")
    }
    assert out.quotas("Cohort/root")["memory"] == {"nominalQuota": "1Ei"}
    assert "assumes cpu unlimited, memory unlimited, example.com/gpu 4" in out.notes


def test_without_a_capacity_every_capability_can_be_reached():
    out = convert(volcano("a", deserved={"cpu": 2}, capability={"cpu": 10}), volcano("b", {"cpu": 3}))
    assert out.quotas("Cohort/root")["cpu"] == {"nominalQuota": "8"}


@pytest.mark.parametrize(
    ("root", "flags"),
    [([], ["--capacity", "cpu=20,memory=1Ti"]), ([volcano("root", capability={"cpu": 20, "memory": "1Ti"})], [])],
)
def test_the_root_cohort_owns_the_part_of_the_cluster_that_nobody_deserves(root, flags):
    out = convert(*root, volcano("a", deserved={"cpu": 8}, parent="root"), flags=flags)
    assert out.quotas("Cohort/root") == {"cpu": {"nominalQuota": "12"}, "memory": {"nominalQuota": "1Ti"}}
    assert out.notes == ""


def test_a_guarantee_above_the_capability_is_refused_and_the_rest_is_converted():
    bad = volcano("bad", {"cpu": 4, "memory": "4096Mi"}, capability={"cpu": 1, "memory": "1024Mi"})
    out = convert(bad, volcano("child", parent="bad"), volcano("good"))
    assert out.exit_code == 1
    assert [key for key in out.objects if key.startswith("ClusterQueue")] == ["ClusterQueue/good"]
    assert "the cpu guarantee 4 is above the capability 1" in out.notes
    assert "the memory guarantee 4096Mi is above the capability 1024Mi" in out.notes
    assert "Queue child: spec.parent: 'bad' is refused" in out.notes


def test_a_parent_becomes_a_cohort_that_owns_what_its_children_do_not():
    parent = volcano("lab", {"cpu": 4}, deserved={"cpu": 10}, capability={"cpu": 16})
    out = convert(volcano("a", parent="lab", deserved={"cpu": 7}), parent)
    assert out.quotas("Cohort/lab")["cpu"] == {"nominalQuota": "3", "lendingLimit": "6", "borrowingLimit": "6"}
    assert (out.spec("ClusterQueue/a")["cohortName"], out.spec("Cohort/lab")["parentName"]) == ("lab", "root")


def test_priority_order_and_state_carry_over():
    out = convert(volcano("a", priority=-5, dequeueStrategy="fifo", weight=3) | {"status": {"state": "Closed"}})
    spec = out.spec("ClusterQueue/a")
    assert out.objects[f"WorkloadPriorityClass/{spec['priorityClassName']}"]["value"] == -5
    assert (spec["queueingStrategy"], spec["stopPolicy"], spec["fairSharing"]) == ("StrictFIFO", "Hold", {"weight": 3})


@pytest.mark.parametrize(
    ("data", "note"),
    [
        (volcano("a", reclaimable=False), "spec.reclaimable: false has no equivalent"),
        (volcano("a", affinity={"nodeGroupAffinity": {}}), "spec.affinity: has no equivalent"),
        (volcano("a", deserved={"cpu": 4}, capability={"cpu": 2}), "lowered to the capability 2"),
        (volcano("a", {"cpu": 6}, deserved={"cpu": 4}), "raised to the guarantee 6"),
        (volcano("a", parent="gone"), "there is no Queue 'gone'"),
        (volcano("a") | {"kind": "PodGroup"}, "a Volcano PodGroup has no equivalent"),
        (old(cluster_queue() | {"kind": "MultiKueueConfig"}), "no equivalent of MultiKueue"),
        (old(manifest("Workload", metadata={"labels": {names.JOB_UID_LABEL: "1"}})), "makes a Job's Workload"),
        (old(workload(priorityClassName="high")), "'high' has no known priorityClassSource"),
        (old(workload()) | {"status": {"admission": {"clusterQueue": "q"}}}, "queues again"),
        (job(annotations={"scheduling.volcano.sh/queue-name": "a"}), "is not converted"),
        (volcano("root", deserved={"cpu": 1}), "there is no queue under it"),
        (volcano("a") | {"metadata": {"name": "a", "finalizers": ["a.example/b"]}}, "metadata.finalizers: left out"),
        (annotated("a", "root/lab/a", "1/2"), "so the queue is under the root"),
        (annotated("a", "root/a", "1/2", weight=3), "replaced by the last of the hierarchy's weights, 2"),
        (annotated("a", "root/a", "1/2", parent="b"), "since spec.parent says where"),
    ],
)
def test_what_does_not_carry_over_is_said(data, note):
    out = convert(data)
    assert note in out.notes
    assert out.exit_code == 0


@pytest.mark.parametrize(
    ("manifests", "cause"),
    [
        ([volcano("a") | {"kind": "queue"}], "has the kind Queue"),
        ([volcano("a", deserve={"cpu": 1})], "did you mean 'deserved'?"),
        ([volcano("a", deserved={"cpu": "lots"})], "'lots' is not a quantity"),
        ([volcano("a", parent="b"), volcano("b", parent="a")], "part of a cycle"),
        ([volcano("a", capability={"cpu": 1}), volcano("b", parent="a", deserved={"cpu": 2})], "above its capability"),
        ([old(cluster_queue(cpu=-1))], "<stdin>:14: error: ClusterQueue q: spec.resourceGroups"),
    ],
)
def test_a_faulty_object_is_left_out_with_its_cause(manifests, cause):
    out = convert(*manifests)
    assert (out.objects, out.exit_code) == ({}, 1)
    assert cause in out.notes


def test_a_bad_capacity_is_refused():
    with pytest.raises(CommandError, match="--capacity cpu=: 'many' is not a quantity"):
        convert(volcano("a"), flags=["--capacity", "cpu=many"])


def test_an_old_cluster_queue_gets_the_new_field_names_and_loses_what_the_server_added():
    search = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
    queue = old(cluster_queue(cpu=0.5, cohort="all", admissionChecks=["budget"], flavorFungibility=search))
    queue |= {"metadata": {"name": "q", "uid": "1", "resourceVersion": "2"}, "status": {"pendingWorkloads": 1}}
    assert convert(queue).objects["ClusterQueue/q"] == cluster_queue(
        cpu="0.5",
        cohortName="all",
        admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]},
        flavorFungibility=dict.fromkeys(search, "MayStopSearch"),
    )


def test_an_old_workload_gets_a_reference_to_its_priority_class():
    data = old(workload(priority=1, priorityClassName="high", priorityClassSource="scheduling.k8s.io/priorityclass"))
    reference = convert(data).spec("Workload/work")["priorityClassRef"]
    assert reference == {"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "high"}


def test_other_objects_pass_through_and_json_is_a_list():
    result = tidegate("convert", "-", "-o", "json", stdin=as_yaml(job(), cluster_queue()))
    assert json.loads(result.stdout) == {"apiVersion": "v1", "kind": "List", "items": [job(), cluster_queue()]}


def test_hierarchy_annotations_become_cohorts_and_weights():
    queues = annotated("a", "root/lab/ml/a", "1/9/3/2"), annotated("b", "root/lab/b", "1/8/1")
    out = convert(*queues, annotated("lab", "root/shop", "1/4"))
    places = {
        key: (spec.get("parentName") or spec.get("cohortName"), spec.get("fairSharing", {}).get("weight", 1))
        for key in out.objects
        if key.startswith(("Cohort", "ClusterQueue")) and (spec := out.spec(key))
    }
    assert places == {
        "Cohort/root": (None, 1),
        "Cohort/lab-cohort": ("root", 9),
        "Cohort/lab-ml": ("lab-cohort", 3),
        "ClusterQueue/a": ("lab-ml", 2),
        "ClusterQueue/b": ("lab-cohort", 1),
        "ClusterQueue/lab": ("root", 4),
    }
    assert "'lab' keeps the weight 9" in out.notes


def test_a_queue_that_is_defined_twice_is_said_to_be():
    assert "defined again" in convert(volcano("a"), volcano("a", priority=1)).notes


def test_a_template_keeps_its_placeholders_and_their_quotes():
    lines = ["metadata:", "  name: $NAME", "  labels:", '    pool: "${POOL}"', "value: ${VALUE}", ""]
    text = "\n".join(["apiVersion: kueue.x-k8s.io/v1beta1", "kind: WorkloadPriorityClass", *lines])
    result = tidegate("convert", "-", stdin=text)
    assert (result.stdout, result.exit_code) == (text.replace("v1beta1", "v1beta2"), 0)
    assert "${VALUE} is kept as a placeholder" in result.stderr


@pytest.mark.parametrize("head", ["", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"])
def test_what_kubectl_cannot_apply_is_left_out_of_a_folder_with_a_warning(tmp_path, head):
    (tmp_path / "kustomization.yaml").write_text(f"{head}resources: [flavor.yaml]")
    (tmp_path / "settings.yaml").write_text("apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration")
    (tmp_path / "flavor.yaml").write_text(as_yaml(old(manifest("ResourceFlavor"))))
    result = tidegate("convert", tmp_path)
    assert (list(yaml.safe_load_all(result.stdout)), result.exit_code) == ([manifest("ResourceFlavor")], 0)
    assert "kubectl kustomize" in result.stderr and "convert this file by itself" in result.stderr
    assert tidegate("check", "--strict", tmp_path).exit_code == 0
