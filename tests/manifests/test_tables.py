"""Tables of past jobs, however they were saved."""

import pytest

from tidegate.errors import CommandError
from tidegate.manifests.history.columns import TableOptions
from tidegate.manifests.history.tables import read_table
from tidegate.playback.simulation.past_job import PastShape

NOON = 1_797_249_600  # of 14 December 2026
SACCT = """\
JobID|JobName|Account|Submit|Elapsed|Timelimit|AllocTRES|State
7|"quoted|Lab_A|2026-12-14T12:00:00|1-00:00:30|30:00|cpu=8,gres/gpu=4,gres/gpu:new=4,mem=2G,node=2|TIMEOUT
7.batch|batch|Lab_A|2026-12-14T12:00:01|1-00:00:30||cpu=8,gres/gpu=4,mem=2G,node=2|CANCELLED
8|never|Lab_A|2026-12-14T12:00:00|00:00:00|UNLIMITED||CANCELLED by 1001
9|still|Lab_A|2026-12-14T12:00:00|00:05:00|Partition_Limit|cpu=1,node=1|RUNNING
"""


def read(text, columns=(), values=(), units=()):
    return read_table("jobs.csv", text, TableOptions.parse(columns, values, units))[0]


@pytest.mark.parametrize(
    "table",
    [
        "arrival,run,gpus\n2026-12-14T12:00:00Z,1530,2",
        "Report of December\n\nSubmit Time;Run time (min);Num GPUs\n14.12.2026 12:00;25,5;2\n;;\nTotal;25,5;2",
        "gpus\tdurationSeconds\ttimestamp\n2.0\t1,530.0\t12/14/2026 12:00 PM",
        'submitted, elapsed, gpu_count, note,\n2026-12-14 17:30+0530, 00:25:30, 2, "a, b",',
        f"created,walltime,ngpus\n{NOON}000,25m30s,2",
        "start,end,gpus\n14 Dec 2026 12:00,2026/12/14 12:25:30,2",
        "arrival,run,gpus\n(s),(h),\n1797249600,0.425,2",
    ],
)
def test_a_table_is_read_however_it_was_saved(table):
    ((_, arrival, run, shape),) = read(table)
    assert (arrival, run, shape) == (NOON, 1530, PastShape(pods=2, requests=(("gpu", 1000),)))


def test_sacct_gives_one_job_for_each_that_ran():
    ((name, arrival, run, shape),) = read(SACCT)
    requests = ("gpu", 2000), ("cpu", 4000), ("memory", 2**30 * 1000)
    assert (name, arrival, run) == ("7", NOON, 86430)
    assert shape == PastShape(queue="lab-a", pods=2, requests=requests, limit=1800, flavors=("new",))


@pytest.mark.parametrize(
    ("table", "message", "answer", "meant"),
    [
        ("arrival,run,gpus\n01/02/1970,1,1", r"2: column 'arrival': '01/02/1970'", "arrival=month-first", (86400, 1)),
        ("arrival,Run,gpus\n0,15:00,1", r"column 'Run'.* run=hours or", "run=minutes", (0, 900)),
        ("arrival;run;gpus\n0;1.500;1", r"column 'run'.*decimal-point or", "run=decimal-comma", (0, 1500)),
        ("date,run,gpus\n46370.5,1,1", r"column 'date'.*arrival=days or", "arrival=days", (NOON, 1)),
        ("arrival,run,mem\n0,1,64", r"column 'mem'.*memory=GiB", "memory=Gi", (0, 1)),
    ],
)
def test_an_ambiguous_value_names_its_column_and_the_way_out(table, message, answer, meant):
    with pytest.raises(CommandError, match=message):
        read(table)
    assert read(table, units=[answer])[0][1:3] == meant


def test_columns_can_be_chosen_ignored_and_set():
    table = "at,duration,elapsed,size,priority\n5,1,2,3,high"
    with pytest.raises(CommandError, match=r"no column has a usual name for the arrival.*'at', 'duration'"):
        read(table)
    with pytest.raises(CommandError, match="columns 'duration' and 'elapsed' could each be the run"):
        read(table, ["arrival=at"])
    (found,) = read(table, ["arrival=at", "run=Elapsed", "priority="], ["cpus-per-pod=500m", "minimum=2"])
    assert found == ("line-2", 5, 2, PastShape(pods=3, requests=(("cpu", 500),), minimum=2))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("arrival,run,gpus\n0,1,1\n0,soon,1", "jobs.csv:3: column 'run': must be a duration"),
        ("arrival,run,gpus\n0,-1,1", "must be a duration"),
        ("arrival,run,gpus\n,1,1", "column 'arrival': is blank"),
        ("arrival,run,gpus\n0,1,", "column 'gpus': is blank"),
        ("arrival,run,gpus\n0,1,5,1", "more cells than the header"),
        ("start,end,gpus\n9,1,1", "column 'end': gives a run time of -8"),
        ("arrival,run\n0,1", "no column says what the jobs ask for"),
        ("arrival,run,gpus\n0,1,1e12", "column 'gpus': must be a number"),
        ("arrival (days),run,gpus\n1e12,1,1", "must be a time"),
        pytest.param("arrival,run,gpus\n0," + "1" * 100_000 + ",1", "must be a duration", id="a long cell"),
        ("just words", "is neither a manifest"),
    ],
)
def test_a_faulty_table_names_its_cause(table, message):
    with pytest.raises(CommandError, match=message):
        read(table)


def notes_on(text):
    return read_table("jobs.csv", text, TableOptions())[1][0]


def test_a_job_may_be_called_total_or_sum():
    table = "name,submit,run,gpus\nload,0,30,1\nTotal,5,30,1\nsum,9,60,2"
    assert [job.name for job in read(table)] == ["load", "Total", "sum"]


@pytest.mark.parametrize("totals", ["Total,,90,3", "Sum,12,90,3", ",Total,90,3"])
def test_a_row_of_totals_has_no_arrival_or_adds_up_and_is_reported(totals):
    table = f"name,submit,run,gpus\nload,5,30,1\nfit,7,60,2\n{totals}"
    assert [job.name for job in read(table)] == ["load", "fit"]
    assert "Skipped the totals on line 4" in notes_on(table)


@pytest.mark.parametrize("separator", "|,")
@pytest.mark.parametrize("title", ["JobID", "JobIDRaw"])
def test_steps_are_part_of_their_job_under_either_id(title, separator):
    rows = [f"{name}|0|10:00|2|1G" for name in ("31", "31.batch", "31.0", "32_1", "32_1.extern")]
    table = "\n".join([f"{title}|Submit|Elapsed|NCPUS|Mem", *rows]).replace("|", separator)
    assert [(job.name, job.run) for job in read(table)] == [("31", 600), ("32_1", 600)]
    assert dict(read(table)[0].shape.requests)["memory"] == 2**30 * 1000
    assert "Skipped job steps: 3" in notes_on(table)


def test_a_dot_in_an_id_does_not_make_a_step():
    assert [job.name for job in read("job_id|submit|run|gpus\nfit.v2|0|1|1\n4.0|0|1|1")] == ["fit.v2", "4.0"]


@pytest.mark.parametrize(
    "table",
    [
        "JobName|Submit|Elapsed|AllocCPUS\nfit|0|5|1\nbatch|0|5|1",
        "Submit|Elapsed|AllocTRES\n0|5|billing=1,cpu=1\n0|5|cpu=1",
    ],
)
def test_steps_without_ids_are_refused(table):
    with pytest.raises(CommandError, match="add JobID"):
        read(table)


def test_each_run_of_a_requeued_job_counts():
    rows = "5|0|700|1|REQUEUED", "5|700|0|1|REQUEUED", "5|800|20|1|COMPLETED", "6|0|0|1|DEADLINE"
    table = "\n".join(["JobID|Submit|ElapsedRaw|NCPUS|State", *rows])
    assert [(job.arrival, job.run) for job in read(table)] == [(0, 700), (800, 20)]


@pytest.mark.parametrize(
    ("title", "first", "second"), [("queue", "0", "12.5"), ("Queue", "00:00:10", "3m"), ("queue (s)", "0", "1")]
)
def test_a_column_of_waits_is_no_queue(title, first, second):
    table = f"submit,run,gpus,team,{title}\n0,1,1,ant,{first}\n0,1,1,bee,{second}"
    assert [job.shape.queue for job in read(table)] == ["ant", "bee"]


def test_queues_may_be_called_like_times():
    jobs, _ = read_table("jobs.csv", "submit,run,gpus,queue\n0,1,1,1\n0,1,1,24h", TableOptions(), {"1", "24h"})
    assert [job.shape.queue for job in jobs] == ["1", "24h"]


def test_a_title_with_another_fields_unit_is_not_that_field():
    (job,) = read("submit,run,cpus,gpu_hours,size (GB)\n0,1,2,40,7")
    assert job.shape == PastShape(requests=(("cpu", 2000),))


@pytest.mark.parametrize(
    ("titles", "cells"), [("NNodes|AllocNodes", "2|2"), ("AllocNodes|NNodes", "0|2"), ("workers|replicas", "2|2")]
)
def test_two_columns_for_the_pods_need_no_choice_if_one_is_usual_or_they_agree(titles, cells):
    assert read(f"JobID|Submit|Elapsed|NCPUS|{titles}\n1|0|5|4|{cells}")[0].shape.pods == 2


@pytest.mark.parametrize(
    ("title", "cell"),
    [("cpu_milli", "2500"), ("CPU (m)", "2500"), ("cpuMillicores", "2500"), ("millicores", "2500"), ("cpu", "2500m")],
)
def test_millicores_are_thousandths_of_a_cpu(title, cell):
    assert read(f"submit,run,{title}\n0,1,{cell}")[0].shape.requests == (("cpu", 2500),)


def test_a_pod_runs_from_its_scheduling_to_its_deletion():
    (job,) = read("creation_time,scheduled_time,deletion_time,num_gpu,gpu_milli\n3,10,50,1,1000\n4,,60,1,1000")
    assert job[1:] == (3, 40, PastShape(requests=(("gpu", 1000),)))


def test_a_table_is_refused_at_the_first_job_past_the_limit():
    table = "JobID|Submit|Elapsed|NCPUS\n1|0|5|1\n1.batch|0|5|1\n2|0|5|1\n"
    assert len(read_table("jobs.txt", table, TableOptions(max_jobs=2))[0]) == 2
    with pytest.raises(CommandError, match=r"more than 2 jobs.*--max-jobs"):
        read_table("jobs.txt", table + "3|0|5|1\nthis|is|never|read|at|all", TableOptions(max_jobs=2))
