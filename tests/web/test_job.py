"""The panel of one Job, in a real browser."""

from dataclasses import replace

import pytest
from playwright.async_api import expect

from tests.answers.plays import cluster, job, queue
from tests.answers.test_stops import seen
from tests.lifecycle.story import Story, quota
from tests.pods.cluster import pod, serving
from tests.pods.story import PodStory
from tests.properties.world import merged
from tests.web.conftest import row
from tidegate.answers.snapshot import Model
from tidegate.api import kinds
from tidegate.api.codec import parse
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.kube.events import turn_of


def events_of(story, name):
    turns = [turn_of(event) for event in story.events() if event["involvedObject"]["name"] == name]
    return [turn for turn in turns if turn["pods"] is not None]


async def test_the_chart_of_a_finished_job_runs_from_its_start_to_its_end(page, serve):
    story = Story(cpu=2)
    story.submit("train", 4, least=1)
    began = story.api.now
    story.wait(30)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(4))
    story.wait(30)
    story.submit("urgent", 3, urgent=True)
    story.pods_stop()
    story.wait(began + 600 - story.api.now)
    complete = {"type": "Complete", "status": "True", "lastTransitionTime": from_seconds(story.api.now)}
    story.edit(kinds.JOB, "train", status={"conditions": [complete]})
    story.pods_stop()
    story.wait(1200)

    site = await serve(seen(story), events_of(story, "train"))
    await page.goto(site.at(job="team/train"))
    await expect(page.get_by_role("img", name="Pods over time: 2, 4, 1, 0")).to_be_visible()
    await expect(page.locator("figcaption span")).to_have_text(["30 min ago", "ended 10 min later"])
    await expect(page.locator(".events li").first).to_have_text("20 min agoCompleted")


@pytest.mark.parametrize(("has_events", "sizes"), [(True, ["8", "3"]), (False, ["3"])])
async def test_the_chart_steps_down_as_completions_run_out(page, serve, has_events, sizes):
    story = Story(cpu=8)
    story.submit("train", 8, completions=8)
    story.wait(300)
    story.succeed("train", 5)
    site = await serve(seen(story), events_of(story, "train") if has_events else [])
    await page.goto(site.at(job="team/train"))
    await expect(page.locator(".chart b")).to_have_text(sizes)
    await expect(page.locator(".chart")).to_contain_text("wants 3 pods")


async def test_what_is_in_a_namespace_that_one_may_not_read_is_called_hidden(page, serve):
    site = await serve(cluster(queue(1), job("mine"), hidden=["Job", "Workload"]))
    await page.goto(site.at(job="theirs/train"))
    await expect(page.get_by_role("dialog")).to_contain_text("This Job is hidden from you")
    await page.goto(site.at(job="default/train"))
    await expect(page.get_by_role("dialog")).to_contain_text("This Job is not here")
    for view in ("", "usage"):
        await page.goto("about:blank")
        await page.goto(site.at(view, namespace="theirs"))
        await expect(page.locator("main")).to_contain_text("This is hidden from you")


@pytest.mark.parametrize(
    ("is_read", "headline"), [(True, "It has quota for 7 of 10 pods"), (False, "Its pod model-5f6-7 waits")]
)
async def test_a_deployment_is_one_row_with_its_own_facts(page, serve, is_read, headline):
    story = PodStory(cpu=7)
    story.api.collect_garbage = lambda: None  # there are no ReplicaSets here
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "model-5f6", "uid": "rs", "controller": True}
    for index in range(10):
        replica = pod(f"model-5f6-{index}", labels={"pod-template-hash": "5f6"})
        story.send(merged(replica, {"metadata": {"ownerReferences": [owner]}}))
    snapshot = seen(story, pods_read="none").snapshot
    if is_read:
        snapshot = replace(snapshot, objects=[*snapshot.objects, parse(DEPLOYMENT.model, serving("model", 10))])

    await page.goto((await serve(Model(snapshot))).link)
    await expect(page.locator(".row .name")).to_have_text(["team/deployment/model"])
    await row(page, "7 of 10 pods3 waiting").click()
    await expect(page.locator(".headline")).to_contain_text(headline)
    await expect(page.locator("dl")).to_contain_text("Pods7 of 10; 7 readyHolds7 cpu")
    await page.get_by_role("link", name="List its pods").click()
    await expect(page.locator(".jobs h2")).to_have_text(["Running7", "Waiting3"])


async def test_selecting_a_name_leaves_the_panel_open_and_the_backdrop_closes_it(page, serve):
    site = await serve(cluster(queue(1), job("mine")))
    await page.goto(site.at(job="default/mine"))
    await expect(page.locator(".headline")).to_be_visible()
    await page.locator("#job-name").hover()
    await page.mouse.down()
    await page.mouse.move(100, 30)
    await page.mouse.up()
    assert "job=" in await page.evaluate("location.hash")
    await page.mouse.click(100, 300)
    await expect(page.get_by_role("dialog")).to_be_hidden()
