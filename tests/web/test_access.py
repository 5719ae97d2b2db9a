"""Who gets in, and how the page keeps its token."""

import aiohttp
import pytest
from playwright.async_api import expect

from tests.answers.plays import cluster, job, queue
from tests.web.conftest import row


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


async def test_an_old_links_token_does_not_replace_the_good_one(page, serve):
    site = await serve(cluster(queue(1), job("mine")))
    await page.goto(site.link)
    await expect(row(page, "mine")).to_be_visible()
    other = await page.context.new_page()
    await other.goto(f"{site.address}#/?token=old")
    await expect(row(other, "mine")).to_be_visible()
    await page.reload()
    await expect(row(page, "mine")).to_be_visible()


async def test_pasting_the_link_in_the_address_bar_keeps_the_shared_job(page, serve):
    site = await serve(cluster(queue(1), job("mine")))
    await page.goto(f"{site.address}#/?job=default/mine")
    await expect(page.get_by_role("status")).to_have_text("Locked")
    await page.goto(site.link)
    await expect(page.get_by_role("dialog")).to_contain_text("with 1 of 1 pod")
    await expect(page).to_have_url(f"{site.address}#/?job=default/mine")


@pytest.mark.parametrize("key", ["link", "token"])
async def test_the_key_can_be_pasted_into_the_page(page, serve, key):
    site = await serve(cluster(queue(1), job("mine")))
    await page.goto(f"{site.address}#/?job=default/mine")
    await page.get_by_label("Link or token").press_sequentially("t1j/")
    await expect(page.get_by_label("Link or token")).to_have_value("t1j/")  # these are no shortcuts here
    await page.keyboard.press("Enter")
    await expect(page.locator("main")).to_contain_text("That key was not accepted")
    await page.get_by_label("Link or token").fill(getattr(site, key))
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("with 1 of 1 pod")
