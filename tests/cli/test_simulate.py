import json
import re

import pytest
import yaml

from tests.answers.plays import job, queue
from tests.cli.offline import as_yaml, tidegate
from tidegate.answers.spans import in_two_units
from tidegate.errors import CommandError

RUN = "tidegate.dev/run-seconds"
MARKUP = "</script><b>[red]\x1b[2J$data"
CROWDED = as_yaml(*queue(4), job("early", 2), job("train", 4, run=100, minimum=1))


def simulate(*options, stdin=CROWDED):
    return tidegate("simulate", "-", *options, stdin=stdin).stdout


def ends(*options, **more):
    return {
        each["name"]: each["endedAt"] for each in json.loads(simulate("--output=json", *options, **more))["scenarios"]
    }


def with_markup():
    odd = job("odd", 9)
    odd["metadata"] |= {"name": None, "generateName": MARKUP}
    return as_yaml(*queue(4), odd, job("fine"))


def test_each_comparison_is_played_beside_the_files_as_given(tmp_path):
    (tmp_path / "more.yaml").write_text(as_yaml(queue(6)[2]))
    (tmp_path / "off.yaml").write_text("resize: {enabled: false}")
    others = f"--compare-queues={tmp_path}/more.yaml", f"--compare-config={tmp_path}/off.yaml"
    assert ends("--compare-no-resize", *others) == {
        "as given": 110,
        "no resizing": 200,
        "more.yaml": 100,
        "off.yaml": 200,
    }
    assert ends("--config", tmp_path / "off.yaml") == {"as given": 200}


def test_the_text_fits_80_columns_and_says_what_is_not_simulated():
    text = simulate("--compare-no-resize", stdin=CROWDED + "---\n" + as_yaml(*queue(1, "q" * 63)))
    assert re.search(r"Time for all +1m50s +3m20s", text)
    assert "Not simulated: nodes" in text
    assert max(map(len, text.splitlines())) <= 80


def test_the_column_of_time_limits_fits_80_columns_too():
    name = "q" * 63
    text = simulate(stdin=as_yaml(*queue(1, name), job("slow", queue=name, run=9e6, limit=8_000_000)))
    assert re.search(r" 1 +92d14h 100%", text)
    assert max(map(len, text.splitlines())) <= 80


def test_json_and_yaml_say_the_same():
    assert yaml.safe_load(simulate("--output=yaml")) == json.loads(simulate("--output=json"))


def test_names_stay_text_in_the_terminal():
    text = simulate(stdin=with_markup())
    assert "</script><b>[red]\\x1b[2J" in text
    assert "can never fit 9 pods" in text


def test_the_page_needs_nothing_else_and_no_name_can_end_its_data(tmp_path):
    simulate("--html", tmp_path / "page.html", stdin=with_markup())
    page = (tmp_path / "page.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    assert MARKUP in data["scenarios"][0]["jobs"][0]["name"]
    assert not re.search(r"https?:|src=|href=|innerHTML", page)


def test_the_run_time_may_be_on_the_job():
    plain = job("plain", marks={RUN: 2.5})
    del plain["spec"]["template"]["metadata"]
    assert ends(stdin=as_yaml(*queue(1), plain)) == {"as given": 2.5}
    del plain["metadata"]["annotations"]
    with pytest.raises(CommandError, match=f"{RUN} is required"):
        simulate(stdin=as_yaml(*queue(1), plain))


@pytest.mark.parametrize(
    ("manifests", "message"),
    [
        ([*queue(1), job("x", run="5m")], r"<stdin>:\d+: Job default/x: .*run-seconds\]: must be a number.*'5m'"),
        ([*queue(1), job("x", at="nan")], "must be a number of seconds"),
        ([*queue(1), job("x", at=-1)], "must be a number of seconds"),
        ([*queue(1), job("x", marks={"tidegate.dev/arival-seconds": 1})], "did you mean 'tidegate.dev/arrival-"),
        ([*queue(1), job("x"), job("x")], r"is taken by the Job at <stdin>:\d+"),
        (queue(1), "no Jobs"),
        ([job("x")], "no ClusterQueue"),
    ],
)
def test_bad_input_names_its_cause(manifests, message):
    with pytest.raises(CommandError, match=message):
        simulate(stdin=as_yaml(*manifests))


@pytest.mark.parametrize("option", ["--html", "--config", "--compare-queues"])
def test_a_path_that_does_not_exist_is_named(option, tmp_path):
    with pytest.raises(CommandError, match="nowhere/file: No such file"):
        simulate(option, tmp_path / "nowhere/file")


def test_durations_are_short():
    assert [in_two_units(s) for s in (0, 1.84, 59.96, 3599.6, 200_000)] == ["0s", "1.8s", "1m00s", "1h00m", "2d07h"]
