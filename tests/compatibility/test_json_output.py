"""`-o json` still has all that release 0.1.0 printed, which is in golden/.

Fields may be added, and sentences reworded. Everything else must stay as it is.
"""

import asyncio
import json
from pathlib import Path

import pytest
import yaml

from tests.answers.plays import job, queue
from tests.cli.offline import as_yaml
from tests.cli.offline import tidegate as offline
from tests.compatibility.stored import TIME
from tests.compatibility.test_format_1 import recorded, restore
from tests.e2e.test_answers import tidegate
from tidegate.api.names import PRIORITY_CLASS_LABEL
from tidegate.sandbox.plane import kubeconfig_for

GOLDEN = Path(__file__).with_name("golden")
SENTENCES = {"causes", "message", "notes", "remedies", "summary", "trouble", "verdict", "warnings"}


def losses(old, new, path=""):
    """What `new` lacks or has changed."""
    field = path.rpartition(".")[2]
    if type(old) is not type(new):
        yield f"{path}: {old!r} became {new!r}"
    elif isinstance(old, dict):
        for key, value in old.items():
            yield from losses(value, new[key], f"{path}.{key}") if key in new else [f"{path}.{key}: is gone"]
    elif field in SENTENCES or field == "ageSeconds" or (isinstance(old, str) and (" " in old or TIME.match(old))):
        if isinstance(new, list) and not all(isinstance(each, str) for each in new):
            yield f"{path}: is no longer a list of sentences"
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


def lost_from(name, printed):
    return list(losses(json.loads((GOLDEN / f"{name}.json").read_text()), printed, name))


def test_only_additions_and_rewording_pass():
    old = {"pods": 1, "rows": [{"name": "a"}], "summary": "waits"}
    assert list(losses(old, old | {"more": 1, "summary": "is waiting"})) == []
    assert list(losses(old, {"pods": 2, "rows": [{}], "summary": ""})) == [
        ".pods: 1 became 2",
        ".rows[0].name: is gone",
    ]


VOLCANO = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "lab"}}
OLD_QUEUE = queue(4, cohort="all")[2] | {"apiVersion": "kueue.x-k8s.io/v1beta1"}
OFFLINE = {
    "check": [*queue("lots"), job("lost", queue="mian"), {"apiVersion": "v1", "kind": "Secret"}],
    "convert": [OLD_QUEUE, VOLCANO | {"spec": {"deserved": {"cpu": 4}, "capability": {"cpu": 8}, "priority": 5}}],
    "simulate": [
        *queue(4),
        job("train", 4, minimum=2, run=100, stop=1),
        job("small", 2, at=10, urgent=True),
        job("large", 4, at=50, urgent=True),
        job("slow", at=300, limit=5),
        job("huge", 9),
        job("unqueued", queue=""),
    ],
}


@pytest.mark.parametrize("command", OFFLINE)
def test_a_command_that_reads_files(command):
    printed = offline(command, "-", "-o", "json", stdin=as_yaml(*OFFLINE[command])).stdout
    assert lost_from(command, json.loads(printed)) == []


async def namespace_user(team, file):
    await team.kubectl("create", "serviceaccount", "user")
    await team.kubectl("create", "role", "user", "--verb=get,list", "--resource=jobs,workloads,localqueues")
    await team.kubectl("create", "rolebinding", "user", "--role=user", f"--serviceaccount={team.namespace}:user")
    cluster = yaml.safe_load(team.plane.kubeconfig.read_text())["clusters"][0]["cluster"]
    file.write_text(kubeconfig_for(cluster, {"token": (await team.kubectl("create", "token", "user")).strip()}))
    return file


async def test_the_commands_that_ask_a_cluster(team, controller, tmp_path):
    controller.kill()  # so that the objects stay as they are
    objects = recorded(team)
    main = [obj for obj in objects if obj["kind"].endswith("Queue") and obj["metadata"]["name"].endswith("main")]
    inactive = json.loads(json.dumps(main).replace("main", "inactive").replace("standard", "absent"))
    await restore(team, objects + inactive)
    jobs = [
        team.manifest("preempts", labels={PRIORITY_CLASS_LABEL: team.own("p90")}),
        team.manifest("behind", 2, annotations={"tidegate.dev/resise": "true"}),
    ]
    asked = {
        "status": tidegate(team, "status", "-ojson"),
        "status-of-one-namespace": tidegate(
            team, "status", "-ojson", kubeconfig=await namespace_user(team, tmp_path / "kubeconfig")
        ),
        "fit": tidegate(team, "fit", "-f-", "-ojson", manifest={"kind": "List", "items": jobs}, status=1),
        **{f"why-{name}": tidegate(team, "why", name, "-ojson") for name in ("waiting", "shrunk", "held")},
    }
    lost = []
    for name, printed in zip(asked, await asyncio.gather(*asked.values()), strict=True):
        lost += lost_from(name, json.loads(json.dumps(printed).replace(team.namespace, "TEAM")))
    assert lost == []
