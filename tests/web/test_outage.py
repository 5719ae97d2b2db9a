"""What the page shows while the API server or the command does not answer."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.answers.plays import cluster, job, queue
from tests.web.conftest import reading, row
from tidegate.api.timestamps import from_seconds
from tidegate.kube.errors import Unreachable


async def test_an_empty_cluster_fills_and_an_outage_keeps_what_was_seen(page, serve):
    site = await serve(cluster([]))
    await page.goto(site.link)
    await expect(page.locator("main")).to_contain_text("There are no queues yet")
    site.news.put_nowait(reading(cluster(queue(2), job("mine"))))
    await row(page, "mine").focus()
    site.news.put_nowait(Unreachable("the API server does not answer"))
    await expect(page.get_by_role("alert")).to_contain_text("the API server does not answer")
    site.news.put_nowait(reading(cluster(queue(2), job("mine"), job("ahead"))))
    await expect(row(page, "ahead")).to_be_visible()
    await expect(row(page, "mine")).to_be_focused()
    await expect(page.get_by_role("status")).to_have_text("Live")


STARTED = {"time": from_seconds(900), "reason": "Started", "message": "Started", "pods": 1}


async def stop_the_api_server(page, site):
    site.news.put_nowait(Unreachable("the API server does not answer"))


async def stop_the_command(page, site):
    await page.route("**/api/*", lambda route: route.abort())
    await stop_the_api_server(page, site)  # which ends the request that is under way


either_outage = pytest.mark.parametrize("stop", [stop_the_api_server, stop_the_command])


@either_outage
async def test_an_open_job_keeps_its_chart_under_a_notice(page, serve, stop):
    site = await serve(cluster(queue(1), job("mine")), [STARTED] * 40)
    await page.goto(site.at(job="default/mine"))
    panel = page.get_by_role("dialog")
    await panel.locator(".events li").last.scroll_into_view_if_needed()
    await stop(page, site)
    await expect(panel.get_by_role("alert")).to_contain_text("the last that was seen")
    await expect(panel.get_by_role("alert")).to_be_in_viewport(ratio=1)
    await expect(panel.locator(".chart")).to_be_visible()


async def test_the_history_stays_while_only_the_events_cannot_be_reached(page, serve):
    site = await serve(cluster(queue(1), job("mine", 2, minimum=1)), [STARTED])
    await page.goto(site.at(job="default/mine"))
    await expect(page.locator(".chart")).to_be_visible()
    site.events_fault = Unreachable("the API server does not answer")
    site.news.put_nowait(reading(cluster(queue(2), job("mine", 2, minimum=1))))
    await expect(page.locator(".headline")).to_contain_text("2 of 2 pods")
    await expect(page.locator(".chart")).to_be_visible()


@either_outage
@pytest.mark.parametrize("width", [1280, 390])
async def test_the_notice_is_in_sight_far_down_the_page(page, serve, stop, width):
    site = await serve(cluster(queue(1), *(job("x" * n) for n in range(1, 30))))
    await page.set_viewport_size({"width": width, "height": 600})
    await page.goto(site.link)
    await page.locator(".row").last.scroll_into_view_if_needed()
    await stop(page, site)
    notice = page.get_by_role("alert")
    await expect(notice).to_contain_text("the last that was seen")
    await expect(notice).to_be_in_viewport(ratio=1)
    assert await page.evaluate("scrollY") > 600
    await notice.click(trial=True)  # nothing covers it
    await expect(page.locator(".row")).to_have_count(29)


async def test_a_view_is_fetched_again_until_it_has_come_and_then_not_without_news(page, serve, monkeypatch):
    monkeypatch.setattr("tidegate.web.feed.LONGEST_WAIT", 0.1)
    site = await serve(cluster(queue(1), job("mine")))
    await page.route("**/api/overview*", lambda route: route.fulfill(status=504), times=2)
    await page.goto(site.link)
    await expect(row(page, "mine")).to_be_visible()

    await page.wait_for_event("response", lambda response: "api/state" in response.url)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    while len(asked) < 4:
        await page.wait_for_event("request")
    assert all("api/state" in url for url in asked)


async def test_a_suspended_command_counts_as_disconnected_until_it_resumes(page, serve):
    model = cluster(queue(1), job("mine"))
    site = await serve(model)
    await page.clock.install()
    await page.goto(site.link)
    await expect(row(page, "mine")).to_be_visible()
    unanswered = asyncio.Queue()
    await page.route("**/api/state*", lambda route: unanswered.put_nowait(route))
    site.news.put_nowait(reading(model))
    await unanswered.get()
    await expect(page.get_by_role("status")).to_have_text("Live")
    await page.clock.fast_forward(15_000)
    await expect(page.get_by_role("status")).to_have_text("Disconnected")
    await expect(row(page, "mine")).to_be_visible()

    await page.unroute_all()
    await page.clock.fast_forward(15_000)
    await expect(page.get_by_role("status")).to_have_text("Live")
