"""The second half of `make image`, in a network namespace of its own. This plays the kubelet for the chart's pod."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest

from tests.chart.helm import run
from tests.chart.release import Release, Replica
from tests.chart.test_release import reviewed
from tests.support.team import new_team
from tests.support.view import World
from tidegate.sandbox.plane import control_plane

IMAGE = json.loads(os.environ["TIDEGATE_IMAGE"])
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


@pytest.fixture
async def release(tmp_path):
    await run("ip", "link", "set", "lo", "up")
    await run("ip", "route", "add", "local", "10.96.0.0/24", "dev", "lo")  # every Service leads to this machine
    async with control_plane(tmp_path) as plane:
        release = Release(plane, "queues", "ops")
        await release.helm("install", "--create-namespace", values={"webhookService": {"port": 9443}})
        yield release


async def start_pod(release):
    """With the image's user and command, a read-only root, and the Deployment's arguments and volumes."""
    plane, root, pod = release.plane, Path(IMAGE["root"]), (await release.pod())["spec"]
    (container,) = pod["containers"]
    paths = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    files = {
        f"{paths['configuration']}/{name}": text for name, text in (await release.get("configmaps"))["data"].items()
    }
    files[f"{ACCOUNT}/token"] = await release.as_account(pod["serviceAccountName"])
    files[f"{ACCOUNT}/ca.crt"] = (plane.folder / "apiserver.crt").read_text()
    files[f"{ACCOUNT}/namespace"] = release.namespace
    for path, text in (files | {"/dev/null": "", "/proc/.keep": ""}).items():
        (file := root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    host, port = plane.client.server.removeprefix("https://").split(":")
    variables = *IMAGE["Env"], "HOME=/", f"KUBERNETES_SERVICE_HOST={host}", f"KUBERNETES_SERVICE_PORT={port}"
    scratch = next(volume["emptyDir"] for volume in pod["volumes"] if volume["name"] == "scratch")
    chroot = (await run("which", "chroot")).strip(), f"--userspec={IMAGE['User']}", str(root)
    steps = [
        ["mount", "--bind", "-o", "ro", str(root), str(root)],
        ["mount", "--bind", "/dev/null", f"{root}/dev/null"],
        ["mount", "-t", "proc", "proc", f"{root}/proc"],
        ["mount", "-t", "tmpfs", "-o", f"size={scratch['sizeLimit'].rstrip('i')}", "tmp", f"{root}{paths['scratch']}"],
        ["exec", "env", "-i", *variables, *chroot, *IMAGE["Entrypoint"], *container["args"]],
    ]
    script = " && ".join(map(shlex.join, steps))
    plane.processes.start("pod", "unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script)
    replica = Replica(plane, "pod", {port["name"]: port["containerPort"] for port in container["ports"]})
    probe = container["readinessProbe"]["httpGet"]
    await plane.processes.until(lambda: replica.get(probe["port"], probe["path"]), "pod")
    return replica


async def test_the_image_admits_and_grows_a_job_and_stops_cleanly(release):
    replica = await start_pod(release)
    world = World(release.plane)
    async with new_team(world) as team:
        await reviewed(team)
        await team.queue(cpu=2)
        await team.start("elastic", 4, minimum=1, gets=2)
        await team.set_cpu(4)
        await team.runs(elastic=4)
    await world.close()
    assert b"kueue_admitted_workloads_total" in await release.metrics(replica)

    # As the first process of its namespace, it gets only the signals that it handles.
    os.kill(int(await run("cat", f"/proc/{replica.process.pid}/task/{replica.process.pid}/children")), signal.SIGTERM)
    assert await replica.exit_status() == 0
