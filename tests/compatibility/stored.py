"""Puts back the objects that an earlier release left in a cluster when it was killed.

They are written straight into the test's etcd, since the API server would give them new uids and drop their status.
The recordings are as `kubectl get -o json` gives them, and must never be edited.
"""

import base64
import contextlib
import json
import re
import time
from pathlib import Path

import aiohttp

from tidegate.api.timestamps import from_seconds, to_seconds
from tidegate.sandbox.plane import CONTROLLER_MANAGER, ETCD

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_ETCD_FOLDERS = {"Node": "minions", "Topology": "topologies", "WorkloadPriorityClass": "workloadpriorityclasses"}


def recording(name):
    """The text of a recording, with its times moved so that its last object was made 10 s ago."""
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    last = max(re.findall(r'"creationTimestamp":"(.*?)"', text))
    shift = time.time() - 10 - to_seconds(last)
    return TIME.sub(lambda found: from_seconds(to_seconds(found[0]) + shift), text)


@contextlib.asynccontextmanager
async def restoring(plane, objects):
    """Store the objects. Kubernetes' controllers stay down until the block ends, which is to wait for them to show."""
    processes = plane.processes
    url = next(arg for arg in map(str, processes[ETCD].args) if arg.startswith("--listen-client-urls")).split("=")[1]
    processes.kill(CONTROLLER_MANAGER)  # it must not see a Job without its pods, or a pod without its Job
    try:
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            for obj in objects:
                entry = {"key": _encoded(_key(obj)), "value": _encoded(json.dumps(obj))}
                await session.post(f"{url}/v3/kv/put", json=entry)
        yield
    finally:
        processes.restart(CONTROLLER_MANAGER)


def _key(obj):
    group = obj["apiVersion"].rpartition("/")[0]
    parts = ["/registry"]
    if "." in group:  # a custom resource
        parts.append(group)
    parts.append(_ETCD_FOLDERS.get(obj["kind"], obj["kind"].lower() + "s"))
    if "namespace" in obj["metadata"]:
        parts.append(obj["metadata"]["namespace"])
    return "/".join([*parts, obj["metadata"]["name"]])


def _encoded(text):
    return base64.b64encode(text.encode()).decode()
