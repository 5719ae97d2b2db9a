"""Puts back the objects that release 0.1.0 left in a cluster when it was killed, from stored.jsonl.

| Queue | Jobs |
|---|---|
| main | `running`; `shrunk` from 4 pods to 2 for it; `waiting`; `held` |
| borrower | `grown` from 1 pod to 3, on loan from the queue `lender` |
| evicting | `evicted`, whose pod is still stopping for `preemptor` |
| shrinking | `shrinking` from 2 pods to 1, whose pod is still stopping for `urgent` |

They are written straight into the test's etcd, since the API server would give them new uids and drop their status.
Only the namespace and the times differ from the recording, which has no managedFields.
"""

import base64
import json
import re
import time
import uuid
from pathlib import Path

import aiohttp

from tidegate.api.timestamps import from_seconds, to_seconds
from tidegate.sandbox.plane import CONTROLLER_MANAGER, ETCD

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def recorded(team):
    text = Path(__file__).with_name("stored.jsonl").read_text().replace("TEAM", team.namespace)
    last = max(re.findall(r'"creationTimestamp":"(.*?)"', text))
    shift = time.time() - 10 - to_seconds(last)
    text = TIME.sub(lambda found: from_seconds(to_seconds(found[0]) + shift), text)
    text = _UID.sub(lambda found: str(uuid.uuid5(uuid.UUID(found[0]), team.namespace)), text)  # unique to each test
    return [json.loads(line) for line in text.splitlines()]


async def restore(team, objects):
    processes = team.plane.processes
    url = next(arg for arg in map(str, processes[ETCD].args) if arg.startswith("--listen-client-urls")).split("=")[1]
    processes.kill(CONTROLLER_MANAGER)  # it must not see a Job without its pods, or a pod without its Job
    try:
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            for obj in objects:
                entry = {"key": _encoded(_key(obj)), "value": _encoded(json.dumps(obj))}
                await session.post(f"{url}/v3/kv/put", json=entry)
        await team.runs(running=2, shrunk=2, grown=3, shrinking=1, evicted=0, held=0, waiting=0)
    finally:
        processes.restart(CONTROLLER_MANAGER)


def _key(obj):
    group = "kueue.x-k8s.io" if obj["apiVersion"].startswith("kueue") else ""
    plural = obj["kind"].lower() + ("es" if obj["kind"].endswith("s") else "s")
    return "/".join(
        filter(None, ["/registry", group, plural, obj["metadata"].get("namespace"), obj["metadata"]["name"]])
    )


def _encoded(text):
    return base64.b64encode(text.encode()).decode()
