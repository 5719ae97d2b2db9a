import csv
import json

import pytest

from tests.answers.plays import queue
from tests.cli.offline import as_yaml, tidegate
from tidegate.errors import CommandError


def record(uid, user="user1", namespace="lab", since="01T00", until="01T10", pods=2, **used):
    """A line of the log. Times are a day of December and an hour; `used` is cpu-hours by flavor."""
    began, ended = (f"2025-12-{moment}:00:00Z" for moment in (since, until))
    resources = [{"flavor": flavor, "resource": "cpu", "seconds": str(n * 3600)} for flavor, n in used.items()]
    fields = {"uid": uid, "namespace": namespace, "workload": f"job-{uid}", "job": uid, "user": user}
    times = {"createdAt": began, "endedAt": ended, "usage": {"since": began, "until": ended, "resources": resources}}
    pod_sets = [{"count": pods, "requests": {"cpu": "1"}}]
    return json.dumps(
        fields | times | {"localQueue": "own", "clusterQueue": "main", "podSets": pod_sets, "event": "workload usage"}
    )


LOG = "\n".join(
    [
        '{"event": "admitted", "workload": "lab/job-a"}',
        record("a", standard=20),
        "[pod/tidegate-1/controller] " + record("a", standard=20),
        json.dumps({"stream": "stderr", "log": record("b", "user2", standard=1, spot=3)}),
        record("c", namespace="other", since="03T00", until="03T01", spot=2),
    ]
)


def usage(*options, log=LOG):
    return tidegate("usage", "-", *options, stdin=log)


def hours(*options, **more):
    rows = json.loads(usage("-ojson", *options, **more).stdout)["rows"]
    return {" ".join(row["group"].values()): row["resourceSeconds"]["cpu"] / 3600 for row in rows}


def test_records_are_added_up_once_each_however_they_were_collected():
    assert hours() == {"lab": 24, "other": 2}
    assert hours("--by=user,flavor", "-n", "lab") == {"user1 standard": 20, "user2 spot": 3, "user2 standard": 1}


@pytest.mark.parametrize("indent", [None, 2])
def test_records_may_be_an_array(indent):
    entries = [{"payload": json.loads(record(uid, standard=1))} for uid in "ab"]
    assert hours(log=json.dumps(entries, indent=indent)) == {"lab": 2}


def test_a_period_takes_its_part_and_says_so():
    period = "--since=2025-12-01T05:00", "--until=2025-12-02"
    assert hours(*period) == {"lab": 12}
    assert "2 Workloads ran across an edge" in usage(*period).stdout
    assert hours("--since=1h30m") == {}


def test_the_table_has_totals_and_says_what_it_cannot_see():
    text = " ".join(usage(log=LOG + "\n" + record("d", standard=1).replace("2025", "x")).stdout.split())
    assert "lab 2 24.0 other 1 2.0 (all) 26.0" in text
    assert "Left out 1 faulty record. <stdin>:6" in text
    assert "have not ended are missing" in text


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\n=1", '"=1'])
def test_no_name_becomes_a_formula(name):
    printed = usage("-ocsv", "--by=user", log=record("a", name, standard=1)).stdout
    assert printed.count("\n") == 2
    for separator in ",;":
        cells = [cell for row in csv.reader(printed.splitlines(), delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    assert printed.endswith(",1,1.000000\n")


@pytest.mark.parametrize(
    ("options", "log", "message"),
    [
        (["--by=usr"], LOG, "did you mean 'user'"),
        (["--since=last week"], LOG, "--since: must be like 7d"),
        (["--since=1d", "--until=2d"], LOG, "must be before --until"),
        ([], "nothing here", "no usage records"),
        ([], "2025 [info     ] workload usage    uid='a'", "--log-format=json"),
    ],
)
def test_bad_input_names_its_cause(options, log, message):
    with pytest.raises(CommandError, match=message):
        usage(*options, log=log)


def test_records_are_replayed_as_the_same_work(tmp_path):
    (tmp_path / "queues.yaml").write_text(as_yaml(*queue(2), *queue(9, "other")[2:]))
    log = record("a", namespace="default", standard=20) + "\n" + record("b", namespace="default", standard=1)
    printed = tidegate("simulate", tmp_path / "queues.yaml", "-", "-ojson", stdin=log).stdout
    jobs = json.loads(printed)["scenarios"][0]["jobs"]
    assert [(job["name"], [event["at"] / 3600 for event in job["events"]]) for job in jobs] == [
        ("default/a", [0, 10]),
        ("default/b", [10, 10.5]),
    ]


def test_jobs_of_one_name_are_told_apart_by_namespace_and_kind():
    owners = [("a", "Job"), ("b", "Job"), ("b", "JobSet"), ("b", "Job")]
    lines = [
        json.dumps(json.loads(record(str(uid), namespace=namespace, standard=1)) | {"job": "train", "kind": kind})
        for uid, (namespace, kind) in enumerate(owners)
    ]
    log = "\n".join(lines)
    assert hours("--by=job", log=log) == {"a/train": 1, "b/train": 2, "b/jobset/train": 1}
    assert hours("--by=namespace,job", log=log) == {"a train": 1, "b train": 2, "b jobset/train": 1}
