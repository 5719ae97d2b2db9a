"""History that `simulate` replays: tables and exported Jobs."""

import json

import pytest

from tests.answers.plays import job, manifest, queue
from tests.cli.offline import as_yaml, tidegate
from tidegate.cli.simulation import progress
from tidegate.errors import CommandError


def gpu_queue(**quotas):
    flavors = [{"name": n, "resources": [{"name": "example.com/gpu", "nominalQuota": q}]} for n, q in quotas.items()]
    groups = [{"coveredResources": ["example.com/gpu"], "flavors": flavors}]
    pools = [manifest("ResourceFlavor", name, spec={"nodeLabels": {"pool": name}}) for name in quotas]
    return [*pools, *queue(0, resourceGroups=groups)[2:]]


@pytest.fixture
def replay(tmp_path):
    def run(queues, history, *options):
        (tmp_path / "queues.yaml").write_text(as_yaml(*queues))
        printed = json.loads(tidegate("simulate", tmp_path, "-", "-ojson", *options, stdin=history).stdout)
        return printed["scenarios"][0] | {"notes": " ".join(printed["notes"])}

    return run


def waits(result):
    return [each["waitSeconds"] for each in result["jobs"]]


def test_figures_are_by_flavor_and_by_size_with_the_backlog(replay):
    table = "arrival,run,gpus,cpus,gpu type,team\n100,10,4,1,new,x\n102,10,4,1,new,x\n103,5,1,1,old,y\n104,2,1,1,new,y"
    result = replay(gpu_queue(old=4, new=4), table)
    assert waits(result) == [0, 8, 0, 16]
    assert [(f["name"], f["jobs"], f["resources"][0]["meanUsage"]) for f in result["flavors"]] == [
        ("old", 1, round(5 / 22, 3)),
        ("new", 3, round(82 / 22, 3)),
    ]
    assert [(size["name"], size["waitSeconds"]["mean"]) for size in result["sizes"]] == [("1 GPU", 8), ("4-7 GPUs", 4)]
    assert result["backlog"] == {
        "meanJobs": round(24 / 22, 3),
        "maxJobs": 2,
        "maxAt": 4,
        "overTime": [[0, 0], [2, 1], [3, 1], [4, 2], [10, 1], [20, 0], [22, 0]],
    }
    assert "every job goes to the only one" in result["notes"]
    assert "No queue covers cpu" in result["notes"]
    assert waits(replay(gpu_queue(old=4, new=4), table, "--any-flavor")) == [0, 0, 7, 6]


def test_a_long_backlog_is_thinned_and_keeps_its_peak(replay):
    backlog = replay(queue(1), "arrival,run,cpus\n" + "0,1,1\n" * 700)["backlog"]
    assert len(backlog["overTime"]) <= 500
    assert (backlog["overTime"][0], backlog["overTime"][-1]) == ([0, 699], [700, 0])


def test_rows_go_to_their_queues_with_their_priorities(replay):
    queues = [*queue(1), queue(1, "bare")[2]]
    table = "arrival,run,cpus,queue,priority\n0,9,1,main,-1\n1,1,1,Main,5\n0,1,1,bare,\n0,1,1,gone,"
    result = replay(queues, table)
    assert [(each["queue"], each["waitSeconds"]) for each in result["jobs"]] == [
        ("main", 1),
        ("bare", 0),
        ("", None),
        ("main", 0),
    ]
    with pytest.raises(CommandError, match="--set queue=NAME"):
        replay([*queue(1), *queue(1, "other")[2:]], "arrival,run,cpus\n0,1,1")


def test_a_row_that_names_a_cluster_queue_goes_through_its_local_queue(replay):
    *queues, local = queue(1, namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "lab"}})
    local["metadata"] = {"name": "gpu", "namespace": "lab"}
    assert waits(replay([*queues, local], "arrival,run,cpus,account\n0,1,1,main")) == [0]


def test_invented_limits_and_loans_let_small_jobs_pass_a_reservation(replay):
    queues = queue(2, reserveAfterSeconds=1)
    table = "arrival,run,cpus\n0,9000,1\n1,10,2\n5,10,1"
    assert waits(replay(queues, table))[2] == 9005
    assert waits(replay(queues, table, "--assume-limit=2"))[2] == 0
    assert waits(replay(queues, table, "--assume-backfill=1"))[2] == 0


def exported(name, created, started, ended, pods=1, **options):
    made = job(name, pods, **options)
    at = {second: second is not None and f"2026-12-14T12:00:{second:02}Z" for second in (created, started, ended)}
    made["metadata"] |= {"creationTimestamp": at[created], "uid": name, "managedFields": [{"manager": "kubectl"}]}
    ending = [{"type": "Failed", "status": "True", "lastTransitionTime": at[ended]}] if ended else []
    return made | {"status": {"startTime": at[started], "conditions": ending}}


def test_exported_jobs_are_played_as_they_ran(replay):
    jobs = [exported("a", 1, 1, 41, 2, completions=8), exported("b", 11, 41, 46), exported("runs", 12, 50, None)]
    history = json.dumps({"apiVersion": "v1", "kind": "List", "items": jobs})
    assert "--as-recorded" in replay(queue(2), history)["notes"]
    result = replay(queue(2), history, "--as-recorded")
    assert (waits(result), result["endedAt"]) == ([0, 30], 45)
    assert "Left out 1 of 3 exported Jobs" in result["notes"]
    assert waits(replay(queue(3), history.replace("tidegate.dev/run-seconds", "note"))) == [0, 0]


def test_a_long_run_shows_its_progress_apart_from_the_figures(monkeypatch):
    monkeypatch.setattr(progress, "LOG_EVERY", 0)
    result = tidegate("simulate", "-", "-ojson", stdin=as_yaml(*queue(1), job("a"), job("b")))
    assert "as given: 1 of 2 Jobs played" in result.stderr
    assert json.loads(result.stdout)["scenarios"][0]["total"]["finished"] == 2


def test_priorities_beyond_32_bits_keep_their_order(replay):
    priorities = 0, -(2**40), 2**31 - 1, 2**32 - 2, 2**32 - 1
    rows = [f"0,10,1,{priority}" for priority in priorities]
    assert waits(replay(queue(1), "\n".join(["arrival,run,cpus,priority", *rows]))) == [30, 40, 20, 10, 0]


def test_the_limit_on_jobs_is_for_all_tables_together(replay, tmp_path):
    table = "arrival,run,cpus\n0,1,1\n0,1,1\n"
    (tmp_path / "more.csv").write_text(table)
    assert len(waits(replay(queue(1), table, tmp_path / "more.csv", "--max-jobs=4"))) == 4
    with pytest.raises(CommandError, match="more than 3 jobs"):
        replay(queue(1), table, tmp_path / "more.csv", "--max-jobs=3")


def test_without_batch_job_history_is_replayed_and_jobs_are_skipped(replay, tmp_path):
    (tmp_path / "settings").write_text("integrations: {frameworks: [kubeflow.org/pytorchjob]}")
    result = replay(
        [*queue(1), job("plain", 1)], "name,arrival,run,cpus\npast,0,1,1", "--config", tmp_path / "settings"
    )
    past, plain = result["jobs"]
    assert (past["state"], plain["state"]) == ("Finished", "Skipped")
    assert "does not list batch/job" in plain["reason"]


def test_exported_jobs_are_not_ordered_by_a_priority_that_is_unknown(replay):
    plain, urgent = exported("plain", 1, 1, 11), exported("urgent", 1, 11, 21)
    urgent["spec"]["template"]["spec"]["priorityClassName"] = "rush"
    assert waits(replay(queue(1), as_yaml(urgent), "--as-recorded")) == [0]
    with pytest.raises(CommandError, match="PriorityClass rush, which is not in the files"):
        replay(queue(1), as_yaml(plain, urgent), "--as-recorded")
    rush = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "rush"}, "value": 9}
    assert waits(replay(queue(1), as_yaml(plain, urgent, rush), "--as-recorded")) == [10, 0]
