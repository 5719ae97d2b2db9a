import json

import pytest
import yaml

from generate_field_names import generated_text
from tests.api.manifests import cluster_queue, job, manifest
from tests.cli.offline import as_yaml
from tidegate.api import job as job_models
from tidegate.api import meta, pod
from tidegate.errors import CommandError
from tidegate.manifests import files, load, read_manifests, read_objects
from tidegate.manifests.field_names import KUBERNETES_FIELDS, fields_of
from tidegate.manifests.yaml_io import to_yaml

OBJECTS = [
    manifest("ResourceFlavor", "any", metadata={"annotations": {"note": "caf\u00e9 \U0001f30a"}}),
    cluster_queue(),
]
YAML = yaml.safe_dump_all(OBJECTS, allow_unicode=True)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "in.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        findings = []
        return read_manifests([path], findings.append), findings

    return read


@pytest.fixture
def loaded(read):
    def loaded(content):
        (document,), findings = read(content if isinstance(content, str) else as_yaml(content))
        return load(document, findings.append), findings

    return loaded


SAVED = {
    "documents": YAML,
    "empty documents": f"---\n# nothing\n---\n{{}}\n--- # here\n{YAML}...\n---\n",
    "a directive": f"%YAML 1.1\n---\n{YAML}",
    "CRLF": YAML.replace("\n", "\r\n"),
    "a byte-order mark": YAML.encode("utf-8-sig"),
    "UTF-16": YAML.replace("\n", "\r\n").encode("utf-16"),
    "a List": as_yaml({"apiVersion": "v1", "kind": "List", "items": OBJECTS}),
    "JSON with tabs": json.dumps({"kind": "List", "items": OBJECTS}, indent="\t"),
    "a JSON array": json.dumps(OBJECTS, separators=(",", ":")),
    "a JSON stream": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, form):
    documents, findings = read(SAVED[form])
    assert ([document.data for document in documents], findings) == (OBJECTS, [])


def test_the_items_of_a_typed_list_get_its_kind(read):
    (document,), _ = read(json.dumps({"apiVersion": "batch/v1", "kind": "JobList", "items": [{"metadata": {}}]}))
    assert (document.api_version, document.kind) == ("batch/v1", "Job")


def test_a_folder_is_read_in_order_and_to_any_depth_but_for_hidden_files(tmp_path):
    for name in ("b.yml", "a/deep.yaml", ".git/hidden.yaml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(as_yaml(manifest("Cohort", name)))
    assert [document.name for document in read_manifests([tmp_path, tmp_path / "b.yml"])] == ["a/deep.yaml", "b.yml"]


def test_scalars_and_merges_are_read_as_kubectl_reads_them(read):
    (document,), _ = read("base: &b {a: 1, b: 2}\nv: [yes, 'no', 010, 1e3, 0.5, 1:30, 2026-01-01]\nm: {<<: *b, b: }")
    assert document.data["v"] == [True, "no", 8, 1000, 0.5, "1:30", "2026-01-01"]
    assert document.data["m"] == {"a": 1}


def test_what_is_written_reads_back_the_same(read):
    data = {"words": ["1e3", "08", "0o7", "n", "off", "1", "", "4Gi", 1, True]}
    assert read(to_yaml([data]))[0][0].data == data


def test_a_field_knows_its_line_in_a_later_document(read):
    (_, document), _ = read("a: 1\n---\n\nspec:\n  sets:\n  - x: 1\n  - example.com/y: 2\n    z: 3\n")
    assert [document.line_of(path) for path in ("spec.sets[1].z", "spec.sets[1][example.com/y]", "spec.no")] == [
        8,
        7,
        4,
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: [1\nb: 2\n", 2, "not valid YAML"),
        ("a:\n\tb: 1\n", 2, "a tab"),
        ("kind: A\nkind: B\n", 2, "given twice, first on line 1; is a '---' missing"),
        ("a: 1\nb: \x1b\n", 2, r"'\x1b'"),
        ("a: {{ .Values.a }}\n", 1, "not rendered"),
        ("a: &a [*a]\n", 1, "no complete anchor"),
        ("just words\n", 1, "not a Kubernetes object"),
        pytest.param("[" * 100_000 + "\n", 1, "the limit is 100 levels", id="nesting"),
        pytest.param(TOWER, 100, "the limit is 100 levels", id="nesting by aliases"),
        pytest.param(BOMB, 15, "the limit is 100,000 values", id="aliases"),
    ],
)
def test_a_broken_document_is_named_by_line_and_the_next_is_still_read(read, text, line, cause):
    documents, (finding,) = read(f"{text}---\n{YAML}")
    assert (finding.line, len(documents)) == (line, 2)
    assert cause in finding.message


def test_a_file_that_cannot_be_read_is_named_with_the_cause(read, tmp_path, monkeypatch):
    with pytest.raises(CommandError, match=r"gone\.yaml: No such file"):
        read_manifests([tmp_path / "gone.yaml"])
    assert "save it as UTF-8" in read("a: caf\u00e9".encode("cp1252"))[1][0].message
    monkeypatch.setattr(files, "MAX_FILE_MIB", 1)
    assert "the limit is 1 MiB" in read("#" * 2**21)[1][0].message


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (cluster_queue(cohort="all"), "spec.cohort: unknown field; did you mean 'cohortName'?"),
        (cluster_queue(withinClusterQueue="Never"), "unknown field here; it belongs under 'preemption'"),
        (cluster_queue() | {"metadata": {"name": "q", "owner": "me"}}, "metadata.owner: unknown field; those here"),
        (job(paralelism=2), "spec.paralelism: unknown field; did you mean 'parallelism'?"),
        (job(template={"spec": {"containers": [{"resources": {"request": {}}}]}}), "did you mean 'requests'?"),
        (job(parallelism="2"), "spec.parallelism: must be an integer, not '2'"),
        (job(annotations={"a.b/c": 2}), "metadata.annotations[a.b/c]: must be a string, not 2; put it in quotes"),
        (job(template={"spec": {"containers": {}}}), "spec.template.spec.containers: must be a list"),
        (job() | {"apiVersion": "v1"}, "apiVersion: must be batch/v1, not 'v1'"),
        (cluster_queue() | {"kind": "Clusterqueue"}, "did you mean 'ClusterQueue'?"),
        (cluster_queue() | {"apiVersion": "kueue.x-k8s.io/v1alpha1"}, "`tidegate convert` translates"),
        (manifest("Workload") | {"apiVersion": "kueue.x-k8s.io/v1beta1"}, "`tidegate convert` translates"),
        (cluster_queue() | {"kind": "MultiKueueCluster"}, "does not support MultiKueue"),
        (cluster_queue("Big"), "metadata.name: 'Big' is not a valid name"),
        (cluster_queue(""), "metadata.name: is required"),
    ],
)
def test_what_the_api_server_would_refuse_is_an_error_with_its_cure(loaded, data, message):
    _, (finding,) = loaded(data)
    assert finding.severity == "error"
    assert message in finding.message


def test_a_fraction_is_read_but_the_api_servers_wish_for_quotes_is_passed_on(loaded):
    queue, (finding,) = loaded(cluster_queue(cpu=0.5))
    assert queue.spec.resource_groups[0].flavors[0].resources[0].nominal_quota == "0.5"
    assert (finding.severity, finding.message[-11:]) == ("warning", 'write "0.5"')


def test_another_projects_job_is_left_alone(loaded):
    assert loaded(job() | {"apiVersion": "batch.volcano.sh/v1alpha1"}) == (None, [])


def test_objects_get_the_namespace_and_labels_that_the_api_server_would_give_them(tmp_path):
    path = tmp_path / "job.yaml"
    path.write_text(as_yaml(manifest("Job", spec={"template": {"metadata": {"labels": {"a": "b"}}}})))
    ((_, found),) = read_objects([path], "team")
    assert (found.metadata.key, found.metadata.labels) == ("team/x", {"a": "b"})


def test_a_command_that_needs_sound_objects_stops_at_the_first_fault(tmp_path):
    path = tmp_path / "queues.yaml"
    path.write_text(as_yaml(cluster_queue(cpu=-1), cluster_queue(cpu=-2)))
    with pytest.raises(CommandError, match=r"queues\.yaml:14: ClusterQueue q: .*negative.*and 1 more"):
        read_objects([path])


async def test_what_kubectl_get_prints_is_read_without_complaint(plane, loaded):
    stored = await plane.client.create(
        "/apis/batch/v1/namespaces/default/jobs", job(queue=None), params={"dryRun": "All"}
    )
    found, findings = loaded(stored)
    assert (found.metadata.name, findings) == ("job", [])


async def test_every_field_of_the_real_job_api_is_known(plane):
    schemas = (await plane.client.get("/openapi/v3/apis/batch/v1"))["components"]["schemas"]
    real = {name.rpartition(".")[2]: set(schema.get("properties", ())) for name, schema in schemas.items()}
    for model in (meta.ObjectMeta, job_models.JobSpec, pod.PodSpec, pod.Container, pod.Affinity, pod.Toleration):
        assert set(fields_of(model)) >= real[model.__name__]  # the library may be of a later release


def test_the_stored_field_names_are_the_librarys():
    assert KUBERNETES_FIELDS.read_text() == generated_text(), "run make generate"
