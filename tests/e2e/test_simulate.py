"""`tidegate simulate` foretells what the live controller does with the demo's Jobs."""

import asyncio
import json
import time
from itertools import groupby

from tests.cli.offline import tidegate
from tidegate.api.names import PRIORITY_CLASS_LABEL
from tidegate.sandbox.demo import EXAMPLES, manifests, submit


def for_team(team, manifest):
    """The same manifest under the team's names, since the control plane is shared."""
    metadata, spec = manifest["metadata"], manifest.get("spec", {})
    if "namespace" in metadata:
        metadata["namespace"] = team.namespace
    else:
        metadata["name"] = team.own(metadata["name"])
    flavors = [(flavor, "name") for group in spec.get("resourceGroups", ()) for flavor in group["flavors"]]
    for holder, field in [*flavors, (spec, "clusterQueue"), (metadata.get("labels", {}), PRIORITY_CLASS_LABEL)]:
        if field in holder:
            holder[field] = team.own(holder[field])
    return manifest


async def test_simulate_makes_the_same_decisions_as_the_sandbox_on_the_demos_jobs(team):
    (scenario,) = json.loads(tidegate("simulate", EXAMPLES / "demo", "-o", "json").stdout)["scenarios"]
    foretold = {job["name"].partition("/")[2]: job for job in scenario["jobs"]}
    steps = [(job["arrivedAt"], name, None) for name, job in foretold.items()]
    steps += [(event["at"], name, event) for name, job in foretold.items() for event in job["events"]]
    decisions = [step for step in steps if step[2] and step[2]["type"] != "Finished"]
    assert {event["type"] for _, _, event in decisions} == {"Started", "Grew", "Shrunk", "Preempted"}
    last_decision = max(at for at, _, _ in decisions)

    for manifest in manifests("demo/queues.yaml"):
        await submit(team.client, for_team(team, manifest))
    jobs = {job["metadata"]["name"]: for_team(team, job) for job in manifests("demo/jobs.yaml")}
    began, pods = time.monotonic(), {}
    for at, together in groupby(sorted(steps, key=lambda step: step[0]), key=lambda step: step[0]):
        if at > last_decision:
            break
        for _, name, event in together:
            pods[name] = event["pods"] if event else 0
            if event is None:
                await asyncio.sleep(began + at - time.monotonic())
                await submit(team.client, jobs[name])
        await team.until(lambda: all(len(team.pods(job)) == n for job, n in pods.items()), f"{pods} at {at} s")

    for _, name, event in decisions:
        if "for" in event:
            reason = "Shrunk" if event["pods"] else "Stopped"
            await team.is_told(name, reason, f"job-{event['for'].partition('/')[2]}-")
    for name, job in foretold.items():
        evictions = team.workload(name).status.get("schedulingStats", {}).get("evictions", ())
        assert sum(each["count"] for each in evictions) == sum(e["type"] == "Preempted" for e in job["events"])
