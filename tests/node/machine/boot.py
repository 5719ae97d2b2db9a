"""Runs in the node's namespaces: seals them, starts the cluster, and keeps it up until it is killed."""

import asyncio
import sys
from functools import partial

from tests.chart.helm import run
from tests.node.machine import layout, packages, settings
from tests.node.machine.seal import seal
from tests.support.children import completed
from tidegate.sandbox.plane import API_SERVER, CONTROLLER_MANAGER, SCHEDULER, control_plane
from tidegate.sandbox.processes import SandboxError

_KUBECONFIG = f"--kubeconfig={layout.KUBECONFIG}"
_PRETEND_GPUS = 32


async def _succeeds(*command):
    done = await completed(*command)
    return done.returncode == 0


async def _start_runtime(processes):
    configuration = settings.containerd_file(await packages.debian())
    processes.start("containerd", "containerd", f"--config={configuration}")
    await processes.until(partial(_succeeds, "ctr", "version"), "containerd")
    for archive in layout.IMAGES.iterdir():
        await run("ctr", "images", "import", archive)


async def _open_api_server_to_pods(plane):
    """Start the sandbox's API server again, as the `kubernetes` Service and with tokens for pods."""
    command = plane.processes[API_SERVER].args
    kept = [word for word in command if not str(word).startswith("--disable-admission-plugins")]
    overrides = [
        "--bind-address=0.0.0.0",
        f"--advertise-address={layout.ADDRESS}",
        "--endpoint-reconciler-type=lease",
        "--kubelet-preferred-address-types=InternalIP",
    ]
    plane.processes.start(API_SERVER, *kept, *overrides)
    await plane.ready()


def _start_controllers(processes):
    alone = _KUBECONFIG, "--leader-elect=false", "--secure-port=0"
    processes.start(SCHEDULER, SCHEDULER, *alone)
    processes.start(
        CONTROLLER_MANAGER,
        CONTROLLER_MANAGER,
        *alone,
        f"--root-ca-file={layout.HOME / 'apiserver.crt'}",
        f"--flex-volume-plugin-dir={settings.VOLUME_PLUGINS}",
    )


def _start_node(processes):
    configuration = f"--config={settings.kubelet_file()}"
    processes.start("kubelet", "kubelet", _KUBECONFIG, configuration, f"--node-ip={layout.ADDRESS}")
    processes.start("coredns", "coredns", "-conf", settings.coredns_file())
    # With 0, kube-proxy leaves a setting as it is.
    untouched = "conntrack-max-per-core", "conntrack-tcp-timeout-established", "conntrack-tcp-timeout-close-wait"
    zeros = [f"--{name}=0" for name in (*untouched, "oom-score-adj")]
    processes.start("kube-proxy", "kube-proxy", _KUBECONFIG, f"--cluster-cidr={layout.POD_RANGE}", *zeros)
    layout.PROXY_PID.write_text(str(processes["kube-proxy"].pid))


async def _wait_for_node(plane):
    is_ready = partial(_succeeds, "kubectl", "wait", f"node/{layout.NAME}", "--for=condition=Ready", "--timeout=0")
    await plane.processes.until(is_ready, "kubelet", "containerd")
    has_account = partial(_succeeds, "kubectl", "get", "serviceaccount/default")
    await plane.processes.until(has_account, CONTROLLER_MANAGER)

    async def routes_to_api_server():
        return "default/kubernetes:https" in await run("iptables-save", "-t", "nat")

    await plane.processes.until(routes_to_api_server, "kube-proxy")


async def _serve():
    async with control_plane(layout.HOME, pods=False) as plane:
        await asyncio.gather(_start_runtime(plane.processes), _open_api_server_to_pods(plane))
        _start_controllers(plane.processes)
        _start_node(plane.processes)
        await _wait_for_node(plane)
        gpus = {"status": {"capacity": {layout.GPU: str(_PRETEND_GPUS)}}}
        await plane.client.patch(f"/api/v1/nodes/{layout.NAME}/status", gpus)
        layout.READY.touch()
        while True:
            plane.processes.check()
            await asyncio.sleep(1)


if __name__ == "__main__":
    seal()
    try:
        asyncio.run(_serve())
    except SandboxError as error:
        sys.exit(f"{error.log}\n{error.problem}")  # the problem comes last, as only the end of our log is shown
