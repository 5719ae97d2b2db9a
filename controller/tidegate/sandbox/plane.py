"""A real Kubernetes control plane on the loopback interface."""

import asyncio
import contextlib
import json
import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tidegate.api.fields import Json
from tidegate.api.node import Node
from tidegate.kube.client import Client, connect
from tidegate.kube.errors import KubeError
from tidegate.sandbox.node import SimulatedNodes
from tidegate.sandbox.processes import Processes
from tidegate.sandbox.programs import programs
from tidegate.webhooks.certificates import issue_for_client

ETCD = "etcd"
API_SERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"
FRONT_PROXY = "front-proxy-client"  # the name under which the API server passes requests on

# The node lifecycle controller is left out: it would evict every pod from nodes that have no kubelet.
_CONTROLLERS = (
    "job,cronjob,deployment,replicaset,statefulset,"
    "garbagecollector,namespace,serviceaccount,ttl-after-finished,clusterrole-aggregation"
)


@dataclass(frozen=True)
class Plane:
    folder: Path
    bin: Path
    kubeconfig: Path
    client: Client  # a cluster administrator
    processes: Processes

    async def ready(self) -> None:
        """Wait until the API server serves, as after a restart."""

        async def serves() -> bool:
            with contextlib.suppress(KubeError):
                await self.client.request("GET", "/readyz", timeout=5)
                await self.client.request("GET", "/api/v1/namespaces/default", timeout=5)
                return True
            return False

        await self.processes.until(serves, API_SERVER, ETCD)


@contextlib.asynccontextmanager
async def control_plane(folder: Path, *, pods: bool = True, nodes: Sequence[Node] = ()) -> AsyncIterator[Plane]:
    """Run a control plane that keeps its data, credentials and logs in `folder`.

    Without `pods` there is only etcd and the API server: no Job controller, no scheduler and no node.
    """
    binaries = await programs()
    port, etcd_port, peer_port = free_ports(3)
    kubeconfig = _write_credentials(folder, port)
    with contextlib.closing(Processes(folder)) as processes:
        processes.start(ETCD, binaries / ETCD, *_etcd_flags(folder, etcd_port, peer_port))
        await processes.until(lambda: _listens(etcd_port), ETCD)
        processes.start(API_SERVER, binaries / API_SERVER, *_api_server_flags(folder, port, etcd_port))
        await processes.until(lambda: _has_certificate(folder), API_SERVER, ETCD)
        async with connect(kubeconfig) as client, contextlib.AsyncExitStack() as stack:
            plane = Plane(folder, binaries, kubeconfig, client, processes)
            await plane.ready()
            if pods:
                _start_controllers(plane)
                await stack.enter_async_context(SimulatedNodes(client.separate(), nodes).running())
            yield plane


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def kubeconfig_for(cluster: Json, user: Json) -> str:
    """The text of a kubeconfig with one context."""
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user}],
        },
        indent=2,
    )


def _write_credentials(folder: Path, port: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    token = secrets.token_urlsafe()
    key = ec.generate_private_key(ec.SECP256R1())
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder.absolute() / "apiserver.crt")}
    front_proxy = issue_for_client(FRONT_PROXY, datetime.now(UTC))
    for name, text in {
        "tokens.csv": f"{token},admin,admin,system:masters\n",
        "signing.key": key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode(),
        "front-proxy.crt": front_proxy.certificate.decode(),
        "front-proxy.key": front_proxy.key.decode(),
        "kubeconfig": kubeconfig_for(cluster, {"token": token}),
    }.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)
    return folder / "kubeconfig"


async def _listens(port: int) -> bool:
    with contextlib.suppress(OSError):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.close()
        return True
    return False


async def _has_certificate(folder: Path) -> bool:
    """Whether the API server has written its own certificate. It writes the key last."""
    return (folder / "apiserver.key").exists()


def _etcd_flags(folder: Path, port: int, peer_port: int) -> list[str]:
    return [
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls=http://127.0.0.1:{port}",
        f"--advertise-client-urls=http://127.0.0.1:{port}",
        f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
        "--unsafe-no-fsync",  # the data is thrown away anyway
        "--heartbeat-interval=10",  # a lone member need not wait a second to elect itself
        "--election-timeout=100",
    ]


def _api_server_flags(folder: Path, port: int, etcd_port: int) -> list[str]:
    return [
        f"--etcd-servers=http://127.0.0.1:{etcd_port}",
        f"--cert-dir={folder}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # a loopback address is no valid endpoint
        "--service-cluster-ip-range=10.96.0.0/24",
        "--authorization-mode=RBAC",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={folder / 'signing.key'}",
        f"--service-account-signing-key-file={folder / 'signing.key'}",
        # For the visibility API. The certificate is its own authority.
        f"--proxy-client-cert-file={folder / 'front-proxy.crt'}",
        f"--proxy-client-key-file={folder / 'front-proxy.key'}",
        f"--requestheader-client-ca-file={folder / 'front-proxy.crt'}",
        f"--requestheader-allowed-names={FRONT_PROXY}",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        # No container needs a token, and nothing would lift a new node's not-ready taint.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]


def _start_controllers(plane: Plane) -> None:
    flags = [
        f"--kubeconfig={plane.kubeconfig}",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
    ]
    plane.processes.start(CONTROLLER_MANAGER, plane.bin / CONTROLLER_MANAGER, f"--controllers={_CONTROLLERS}", *flags)
    plane.processes.start(SCHEDULER, plane.bin / SCHEDULER, *flags)
