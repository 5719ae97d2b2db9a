"""The page, in a real browser."""

import asyncio
import os
import re
import signal
import sys
from urllib.parse import unquote, urlparse

import aiohttp
import pytest
from playwright.async_api import expect

from tests.answers.gpus import busy, gpu_job
from tests.answers.plays import cluster, job, queue
from tests.answers.test_readiness import READY, waiting, with_pods
from tests.compatibility.test_json_output import namespace_user
from tests.support.children import child, exit_status, printed_until
from tests.support.team import PREEMPTING
from tests.web.conftest import reading
from tidegate.answers.fit import DryRun
from tidegate.answers.snapshot import Snapshot
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.kube.errors import Unreachable
from tidegate.manifests import read_objects
from tidegate.sandbox.demo import EXAMPLES

MARKUP = "<img src=x onerror=alert(1)>"


def row(page, words):
    return page.locator(".row", has_text=words)


async def test_a_sweep_is_one_row_that_unfolds_and_the_keyboard_leads_to_a_jobs_why(page, serve):
    site = await serve(busy(gpu_job("large", 4, 8), sweep=80))
    await page.goto(site.link)
    await expect(page.locator(".tile", has_text="a100")).to_contain_text("16 / 16full")
    await expect(page.locator(".queues li li", has_text="other")).to_contain_text("h100 gpu16 / 16")
    await expect(row(page, "64 Jobs")).to_contain_text("first starts in 10 s")
    await row(page, "64 Jobs").click()
    await expect(page.locator(".row")).to_have_count(16 + 50)
    await page.get_by_text("Show more").click()
    await expect(page.locator(".row")).to_have_count(80)

    await page.keyboard.press("Escape")
    await page.keyboard.press("/")
    await page.keyboard.type("SWEEP-030 a100")
    await page.keyboard.press("Enter")
    await expect(row(page, "default/sweep-030")).to_be_focused()
    await expect(page.locator(".row")).to_have_count(1)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("number 15 in line, behind 14 of sweep-*")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_be_hidden()
    await expect(row(page, "sweep-030")).to_be_focused()
    await page.keyboard.press("3")
    await expect(page.locator("main")).to_contain_text("No flavor has a Topology")


async def test_enter_in_the_search_waits_for_the_rows_that_were_searched_for(page, serve):
    site = await serve(cluster(queue(2), job("first"), job("second")))
    await page.goto(site.link)
    await expect(page.locator(".row")).to_have_count(2)
    entered = asyncio.Event()

    async def answer_late(route):
        await entered.wait()
        await route.continue_()

    await page.route("**/api/overview?search=*", answer_late)
    await page.get_by_role("searchbox").fill("second")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    entered.set()
    await expect(page.locator(".row")).to_have_count(1)
    await expect(row(page, "second")).to_be_focused()


async def test_a_link_has_no_token_and_works_once_its_reader_has_their_own(page, serve):
    site = await serve(cluster(queue(1), job("mine")))
    await page.goto(f"{site.address}#/?job=default/mine")
    await expect(page.locator("main")).to_contain_text("This page needs its key")
    other = await page.context.new_page()
    await other.goto(site.link)
    await expect(other).to_have_url(f"{site.address}#/")
    await expect(page.get_by_role("dialog")).to_contain_text("in ClusterQueue main, with 1 of 1 pod")
    await page.goto(f"{site.address}#/?job=default/gone")
    await expect(page.get_by_role("dialog")).to_contain_text("there is no Job 'gone'")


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


@pytest.mark.parametrize(("scheme", "colours"), [("light", "rgb(243, 246, 248)"), ("dark", "rgb(13, 21, 27)")])
async def test_names_stay_text_and_fit_a_phone_in_either_theme(page, serve, scheme, colours):
    events = [{"time": "1970-01-01T00:10:00Z", "reason": "FailedCreate", "message": MARKUP}]
    site = await serve(cluster(queue(1) + queue(1, MARKUP), job(MARKUP + "w" * 63)), events)
    await page.set_viewport_size({"width": 360, "height": 740})
    await page.emulate_media(color_scheme=scheme)
    await page.goto(site.link)
    await expect(page.locator("body")).to_have_css("background-color", colours)
    await page.keyboard.press("t")
    await page.reload()
    await expect(page.locator("body")).not_to_have_css("background-color", colours)
    await row(page, MARKUP).click()
    await expect(page.locator(".events")).to_contain_text(MARKUP)
    assert await page.locator("img").count() == 1
    widths = await page.locator("html, dialog, .row").evaluate_all("all => all.map((each) => each.scrollWidth)")
    assert max(widths) <= 360


async def test_a_job_without_ready_pods_shows_the_cause_as_text(page, serve):
    site = await serve(with_pods(READY, waiting("ImagePullBackOff", MARKUP), waiting(MARKUP)))
    await page.goto(site.link)
    await page.get_by_label("Search").fill("unready")
    await expect(row(page, "train")).to_contain_text("3 of 3 pods1 ready")
    await expect(row(page, "train").locator(".pill.bad")).to_contain_text(f"1 {MARKUP}")
    await row(page, "train").click()
    await expect(page.get_by_role("dialog")).to_contain_text(f'(ImagePullBackOff). Kubernetes says: "{MARKUP}"')
    assert await page.locator("img").count() == 1


async def test_racks_show_which_job_is_on_which_node(page, serve):
    objects = [obj for _, obj in read_objects([EXAMPLES / "racks"])]
    sent = DryRun(Snapshot([obj for obj in objects if not isinstance(obj, Job)], Configuration(), now=1000))
    list(sent.send([obj for obj in objects if isinstance(obj, Job)]))
    await page.goto((await serve(sent.model())).link.replace("#/", "#/racks"))
    await expect(page.locator(".rack .heading")).to_have_text(["rack-a6 of 16 gpu free", "rack-b4 of 16 gpu free"])
    await page.get_by_label("Search").fill("train")
    await expect(page.locator(".rack .quota")).to_have_text(["gpu-b16/8", "gpu-b26/8"])
    await page.get_by_role("link", name="default/train").click()
    await expect(page.get_by_role("dialog")).to_contain_text("with 4 of 6 pods")


async def test_only_the_holder_of_the_token_gets_data_and_only_from_the_page_itself(serve):
    site = await serve(cluster(queue(1), job("mine")))
    key = {"Authorization": f"Bearer {site.token}"}
    async with aiohttp.ClientSession(site.address) as session:

        async def status(path, headers, method="GET"):
            async with session.request(method, path, headers=headers) as response:
                assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
                assert "Access-Control-Allow-Origin" not in response.headers
                assert response.status == 200 or "mine" not in await response.text()
                return response.status

        for path in ("state", "overview", "job?name=mine", "usage", "racks"):
            wrong = (
                {},
                {"Authorization": "Bearer é"},
                key | {"Host": "site.test"},
                key | {"Origin": "http://127.0.0.1:1"},
            )
            assert [await status(f"/api/{path}", headers) for headers in (key, *wrong)] == [200, 401, 401, 403, 403]
        assert await status("/api/overview", key, "POST") == 405
        assert await status("/..%2Fserver.py", key) == 404
        assert [await status(f"/api/usage?{query}", key) for query in ("by=colour", "limit=-1")] == [400, 400]


def command(team, kubeconfig):
    words = "-m", "tidegate", "web", "--port=0", f"--kubeconfig={kubeconfig}", f"-n={team.namespace}"
    environment = os.environ | {"BROWSER": "echo"}
    return child(sys.executable, *words, env=environment, stdout=asyncio.subprocess.PIPE)


async def test_the_command_follows_a_real_cluster_with_the_users_own_rights(page, team, tmp_path):
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("train", 4, minimum=1, priority=-10)
    users_kubeconfig = await namespace_user(team, tmp_path / "k")
    async with command(team, team.plane.kubeconfig) as as_admin, command(team, users_kubeconfig) as as_user:
        admin = await printed_until(as_admin, "open.html")
        user = await printed_until(as_user, "open.html")
        opened = admin.splitlines()[-1]  # what the browser's command line had
        assert "token" not in opened
        assert (await asyncio.to_thread(os.stat, unquote(urlparse(opened).path).rpartition("/")[0])).st_mode & 0o77 == 0
        await page.goto(opened)
        await page.get_by_label("Namespace").select_option(team.namespace)
        await row(page, "4 of 4 pods").click()
        await team.start("urgent", 3)
        await expect(page.get_by_role("img", name="Pods over time: 4, 1")).to_be_visible()
        await expect(page.get_by_role("dialog")).to_contain_text(f"It was shrunk for {team.namespace}/urgent")
        await page.get_by_label("Close").click()
        await page.get_by_role("link", name="Usage").click()
        await expect(page.locator("tbody tr")).to_contain_text([team.namespace])

        as_admin.send_signal(signal.SIGINT)
        assert await exit_status(as_admin) == 0
        await expect(page.get_by_role("status")).to_have_text("Disconnected")

        await page.goto(re.search(r"http\S+", user)[0])  # this user may list one namespace, and may not watch
        await expect(page.locator("#notes")).to_contain_text("Hidden from you: the ClusterQueues")
        await expect(page.locator("option")).to_have_text(["All namespaces", team.namespace])
        await row(page, "urgent").click()
        await expect(page.get_by_role("dialog")).to_contain_text("Its Events cannot be read")
        as_user.send_signal(signal.SIGINT)
        assert await exit_status(as_user) == 0
