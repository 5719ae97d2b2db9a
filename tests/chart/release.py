"""A Helm release on the sandbox. With no kubelet and no kube-proxy there, this plays both for its Deployment."""

import asyncio
import contextlib
import json
import ssl
import sys
from base64 import b64decode
from dataclasses import dataclass
from functools import partial

import aiohttp
import yaml

from tests.chart.helm import CHART, HELM_4, helm
from tidegate.kube.errors import Conflict
from tidegate.sandbox.plane import Plane, free_ports, kubeconfig_for

READER = "prometheus"


@dataclass
class Replica:
    plane: Plane
    name: str
    ports: dict

    @property
    def process(self):
        return self.plane.processes[self.name]

    def events(self):
        lines = self.plane.processes.log(self.name).read_text().splitlines()
        return [json.loads(line)["event"] for line in lines if line.startswith("{")]

    async def logs(self, event):
        async def has_logged():
            return event in self.events()

        await self.plane.processes.until(has_logged, self.name)

    async def get(self, port, path):
        """The body of a successful answer, or None."""
        with contextlib.suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"http://127.0.0.1:{self.ports[port]}{path}") as answer:
                return await answer.read() if answer.ok else None
        return None

    async def exit_status(self):
        return await asyncio.to_thread(self.process.wait, 45)


class Release:
    def __init__(self, plane, release, namespace, version=HELM_4):
        self.plane, self.client, self.version = plane, plane.client, version
        self.release, self.namespace, self.name = (
            release,
            namespace,
            release if release == "tidegate" else f"tidegate-{release}",
        )
        self.endpoints = []  # the replicas that the Service sends new connections to
        self.service_ports = dict(zip(("webhooks", "visibility"), free_ports(2), strict=True))

    async def helm(self, verb, *words, values=None):
        where = "--namespace", self.namespace, "--kubeconfig", self.plane.kubeconfig
        if verb == "uninstall":
            return await helm(verb, self.release, *where, version=self.version)
        readers = [{"name": READER, "namespace": self.namespace}]
        values = {"webhookService": {"port": self.service_ports["webhooks"]}, "metricsReaders": readers} | (
            values or {}
        )
        visibility = {"visibilityServer": {"bindPort": self.service_ports["visibility"]}}
        values["configuration"] = visibility | values.get("configuration", {})
        return await helm(verb, self.release, CHART, *where, *words, values=values, version=self.version)

    async def get(self, plural, suffix="", api="/api/v1"):
        return await self.client.get(f"{api}/namespaces/{self.namespace}/{plural}/{self.name}{suffix}")

    async def pod(self):
        return (await self.get("deployments", api="/apis/apps/v1"))["spec"]["template"]

    async def as_account(self, name):
        """A token of a ServiceAccount in the release's namespace."""
        path = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{name}/token"
        return (await self.client.create(path, {"spec": {}}))["status"]["token"]

    async def user_with(self, role, namespace=None, *, built_in=False):
        """A client that has one of the chart's roles or a built-in one, in one namespace or in all."""
        group = "rbac.authorization.k8s.io"
        binding = {
            "metadata": {"name": role},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role if built_in else f"{self.name}-{role}"},
            "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": self.namespace}],
        }
        bindings = f"namespaces/{namespace}/rolebindings" if namespace else "clusterrolebindings"
        await self.client.create(f"/apis/{group}/v1/{bindings}", binding)
        await self.client.create(f"/api/v1/namespaces/{self.namespace}/serviceaccounts", {"metadata": {"name": role}})
        return self.client.with_token(await self.as_account(role))

    @contextlib.asynccontextmanager
    async def service(self):
        local = {"spec": {"type": "ExternalName", "externalName": "localhost"}}
        await self.client.patch(f"/api/v1/namespaces/{self.namespace}/services/{self.name}-webhook", local)
        with contextlib.ExitStack() as stack:
            for name, port in self.service_ports.items():
                stack.callback((await asyncio.start_server(partial(self._forward, name), "127.0.0.1", port)).close)
            yield

    async def _forward(self, port_name, from_client, to_client):
        with contextlib.closing(to_client), contextlib.suppress(OSError, IndexError):
            self.endpoints.append(chosen := self.endpoints.pop(0))
            from_replica, to_replica = await asyncio.open_connection("127.0.0.1", chosen.ports[port_name])
            await asyncio.gather(_pipe(from_client, to_replica), _pipe(from_replica, to_client))

    async def reader_token(self):
        """A token of the ServiceAccount that the values name as a reader, which is made if need be."""
        with contextlib.suppress(Conflict):
            await self.client.create(
                f"/api/v1/namespaces/{self.namespace}/serviceaccounts", {"metadata": {"name": READER}}
            )
        return await self.as_account(READER)

    async def scrape(self, replica, token=None):
        """The status and the body of /metrics, asked as the ServiceMonitor says, with the reader's token by default."""
        tls = await self._trusting()
        headers = {"Authorization": f"Bearer {token or await self.reader_token()}"}
        url = f"https://127.0.0.1:{replica.ports['metrics']}/metrics"
        async with aiohttp.request("GET", url, headers=headers, ssl=tls, server_hostname=self._server_name) as answer:
            return answer.status, await answer.read()

    async def ask(self, replica, question):
        """The answer of that very replica, asked as the API server would for an administrator."""
        tls = await self._trusting()
        tls.load_cert_chain(self.plane.folder / "front-proxy.crt", self.plane.folder / "front-proxy.key")
        headers = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
        url = f"https://127.0.0.1:{replica.ports['visibility']}{question.path}"
        async with aiohttp.request("GET", url, headers=headers, ssl=tls, server_hostname=self._server_name) as answer:
            return await answer.json()

    async def _trusting(self):
        secret = await self.get("secrets", "-webhook-cert")
        return ssl.create_default_context(cadata=b64decode(secret["data"]["ca.crt"]).decode())

    @property
    def _server_name(self):
        return f"{self.name}-webhook.{self.namespace}.svc"

    async def metrics(self, replica):
        status, text = await self.scrape(replica)
        assert status == 200, text
        return text

    async def start(self, name):
        """Run the Deployment's container until it is ready. Only its addresses differ, as replicas share a host."""
        pod = (await self.pod())["spec"]
        (container,) = pod["containers"]
        port_names = [port["name"] for port in container["ports"]]
        replica = Replica(self.plane, name, dict(zip(port_names, free_ports(len(port_names)), strict=True)))
        folder = self.plane.folder / name
        folder.mkdir()

        settings = yaml.safe_load((await self.get("configmaps"))["data"]["configuration.yaml"])
        settings["webhook"] |= {"host": "127.0.0.1", "port": replica.ports["webhooks"]}
        settings["visibilityServer"] = {"bindAddress": "127.0.0.1", "bindPort": replica.ports["visibility"]}
        settings["health"]["healthProbeBindAddress"] = f"127.0.0.1:{replica.ports['probes']}"
        settings["metrics"]["bindAddress"] = f"127.0.0.1:{replica.ports['metrics']}"
        (folder / "configuration.yaml").write_text(json.dumps(settings))
        cluster = json.loads(self.plane.kubeconfig.read_text())["clusters"][0]["cluster"]
        token = await self.as_account(pod["serviceAccountName"])
        (folder / "kubeconfig").write_text(kubeconfig_for(cluster, {"token": token}))

        mount = container["volumeMounts"][0]["mountPath"]
        command = [sys.executable, "-m", "tidegate", *(word.replace(mount, str(folder)) for word in container["args"])]
        self.plane.processes.start(name, *command, env={"KUBECONFIG": str(folder / "kubeconfig")})
        for probe in (container[f"{kind}Probe"]["httpGet"] for kind in ("liveness", "readiness")):
            await self.plane.processes.until(lambda probe=probe: replica.get(probe["port"], probe["path"]), name)
        self.endpoints.append(replica)
        return replica

    def signal(self, replica, number):
        self.endpoints = [each for each in self.endpoints if each is not replica]
        replica.process.send_signal(number)


async def _pipe(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)
