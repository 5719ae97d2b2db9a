"""The shared page as a process, its viewers, and a proxy to put before it."""

import asyncio
import contextlib
import re
import sys
from types import SimpleNamespace

import aiohttp
from aiohttp import web

from tests.support.children import child, printed_until
from tidegate.api.settings import Address
from tidegate.runtime.serving import listening
from tidegate.web.server import HOST

PREFIX = "/tools/queues"


@contextlib.asynccontextmanager
async def shared_page(kubeconfig, log, *flags):
    """Run the command, with its log in that file."""
    words = "-m", "tidegate", "web", "--shared", "--port=0", f"--kubeconfig={kubeconfig}", *flags
    with log.open("wb") as stderr:
        async with child(sys.executable, *words, stdout=asyncio.subprocess.PIPE, stderr=stderr) as process:
            address = re.search(r"http\S+", await printed_until(process, "/\n"))[0]
            yield SimpleNamespace(address=address, process=process, log=log)


async def token_of(team, name, *namespaces):
    """Make a ServiceAccount in the team's namespace that may view those namespaces, or with "", the cluster."""
    accounts = f"/api/v1/namespaces/{team.namespace}/serviceaccounts"
    await team.client.create(accounts, {"metadata": {"name": name}})
    for namespace in namespaces:
        await allow(team, name, namespace)
    return (await team.client.create(f"{accounts}/{name}/token", {"spec": {}}))["status"]["token"]


async def allow(team, name, namespace):
    group = "rbac.authorization.k8s.io"
    role = {
        "metadata": {"name": team.own(f"{name}-{namespace or 'all'}")},
        "rules": [
            {"apiGroups": ["visibility.tidegate.dev"], "resources": ["pages"], "verbs": ["get"]},
            {"apiGroups": ["kueue.x-k8s.io", ""], "resources": ["workloads", "events"], "verbs": ["list"]},
        ],
    }
    binding = {
        "metadata": role["metadata"],
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role["metadata"]["name"]},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": team.namespace}],
    }
    bindings = f"namespaces/{namespace}/rolebindings" if namespace else "clusterrolebindings"
    await team.client.create(f"/apis/{group}/v1/clusterroles", role)
    await team.client.create(f"/apis/{group}/v1/{bindings}", binding)


@contextlib.asynccontextmanager
async def proxy_before(site, headers):
    """Run a proxy that adds its `headers` and passes on neither the host name nor a shortened path.

    Once it has no headers, its session is over, and it redirects to its sign-in.
    """

    async def forward(request):
        if not proxy.headers:
            return web.Response(status=302, headers={"Location": "/sign-in"})
        sent = {name: value for name, value in request.headers.items() if name != "Host"} | proxy.headers
        async with session.get(request.path_qs, headers=sent, allow_redirects=False) as answer:
            return web.Response(status=answer.status, headers=answer.headers, body=await answer.read())

    async with aiohttp.ClientSession(site.address) as session, listening("proxy", forward, Address(HOST, 0)) as port:
        proxy = SimpleNamespace(address=f"http://{HOST}:{port}{PREFIX}", headers=headers)
        yield proxy


async def eventually(holds):
    """Wait for something that cannot be watched, such as a new right to take effect."""
    async with asyncio.timeout(30):
        while True:
            if await holds():
                return
            await asyncio.sleep(0.1)


async def sign_in(page, address, token):
    await page.goto(address)
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")
