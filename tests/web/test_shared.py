"""`tidegate web --shared`, with the real controller behind a real API server, in a real browser."""

import asyncio
import signal
import ssl
from datetime import UTC, datetime
from urllib.parse import urlparse

import aiohttp
import pytest
from playwright.async_api import expect

from tests.support.children import exit_status
from tests.support.team import new_team
from tests.web.conftest import PHONE, row
from tests.web.sharing import allow, eventually, proxy_before, shared_page, sign_in, token_of
from tidegate.web.server import HOST
from tidegate.web.shared import HOME_HEADER
from tidegate.web.site import LONGEST_HEADER
from tidegate.web.turns import AT_ONCE
from tidegate.webhooks.certificates import issue


@pytest.fixture(scope="module")
async def site(shared_controller, tmp_path_factory):
    """It is given the administrator's kubeconfig, so any use of its own credentials would show."""
    async with shared_page(shared_controller.plane.kubeconfig, tmp_path_factory.mktemp("web") / "log") as running:
        yield running
        assert running.log.read_text() == ""


@pytest.fixture
async def neighbour(controller):
    async with new_team(controller.world) as fresh:
        await fresh.queue(cpu=4)
        await fresh.start("secret", 3)
        yield fresh


@pytest.fixture
async def token(team):
    """The token of a user of the team's namespace, in which a Job runs."""
    await team.queue(cpu=4)
    await team.start("mine", 2)
    return await token_of(team, "ada", team.namespace)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def fetch(site, path, headers, **options):
    async with aiohttp.request("GET", site.address + path, headers=headers, **options) as answer:
        return answer.status, await answer.text()


async def test_two_viewers_at_once_each_see_their_own_view(page, site, team, neighbour, token):
    admin = await page.context.new_page()
    await sign_in(admin, site.address, await token_of(team, "root", ""))
    await sign_in(page, site.address, token)
    await expect(row(admin, f"{neighbour.namespace}/secret")).to_be_visible()
    await expect(row(admin, f"{team.namespace}/mine")).to_be_visible()
    await expect(admin.get_by_label("Other namespaces")).to_have_count(0)
    await expect(row(page, f"{team.namespace}/mine")).to_be_visible()
    await expect(row(page, f"Jobs in {neighbour.own('main')}")).to_be_visible()
    await expect(page.get_by_label("Viewer")).to_contain_text(f"Signed in as sa:{team.namespace}/ada")
    await expect(admin.get_by_label("Viewer")).to_contain_text(f"Signed in as sa:{team.namespace}/root")

    for view in ("state", "overview", "overview?search=secret", "usage?by=job", "racks", "job?name=mine"):
        status, text = await fetch(site, f"api/{view}", bearer(token) | {HOME_HEADER: team.namespace})
        assert status == 200
        assert "secret" not in text
    await page.goto(f"{site.address}#/?job={neighbour.namespace}/secret")
    await expect(page.get_by_role("dialog")).to_contain_text("This Job is hidden from you")


async def test_others_jobs_are_totals_and_ones_own_name_their_submitter(page, site, team, neighbour, token):
    await neighbour.enqueue("next", 4)
    await page.set_viewport_size(PHONE)
    await sign_in(page, site.address, token)
    others = page.get_by_label("Other namespaces").locator(".row", has_text=neighbour.own("main"))
    await expect(others.locator(".pill")).to_have_text(["1 running", "1 waiting"])
    await expect(others).to_contain_text("They hold 3 cpu")
    await expect(others.get_by_role("link")).to_have_count(0)
    await expect(row(page, "mine")).to_contain_text("by admin · 2 cpu")
    assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    await row(page, "mine").click()
    await expect(page.locator("dl div", has_text="Submitted by").locator("dd")).to_have_text("admin")


async def test_a_pasted_token_stays_in_its_tab_until_signing_out(page, site, token):
    await sign_in(page, f"{site.address}#/?token={token}", "wrong")  # a token in a link is not taken
    await expect(page.locator("main")).to_contain_text("The cluster does not accept that token")
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")
    await expect(row(page, "mine")).to_be_visible()
    await page.reload()
    await expect(row(page, "mine")).to_be_visible()
    assert token not in f"{page.url} {await page.context.storage_state()}"  # which has cookies and localStorage

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()
    assert await page.evaluate("sessionStorage.length") == 0

    await sign_in(page, f"{site.address}#/", "x" * (LONGEST_HEADER + 1))  # which no server gets to check
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("header", ["Authorization", "X-Forwarded-Access-Token"])
async def test_a_proxy_signs_its_viewer_in_under_a_prefix(page, site, token, header):
    headers = {header: f"Bearer {token}" if header == "Authorization" else token}
    async with proxy_before(site, headers) as proxy:
        await page.goto(proxy.address)
        await expect(row(page, "mine")).to_be_visible()
        await expect(page.get_by_role("button", name="Sign out")).to_have_count(0)

        proxy.headers = bearer("expired") if header == "Authorization" else {}
        await expect(page.locator("main")).to_contain_text("Reload the page to sign in again")
        await expect(row(page, "mine")).to_have_count(0)
        proxy.headers = headers
        await page.get_by_role("button", name="Reload").click()
        await expect(row(page, "mine")).to_be_visible()
        await page.close()


async def test_a_viewer_is_asked_for_a_namespace_only_if_none_is_found(page, site, team, neighbour):
    guest = await token_of(team, "guest", neighbour.namespace)

    async def name(namespace):
        await page.get_by_label("Your namespace").fill(namespace)
        await page.keyboard.press("Enter")

    await sign_in(page, site.address, guest)
    await name("../typo")
    await expect(page.locator("main")).to_contain_text("You have no rights in namespace “../typo”")
    await name(neighbour.namespace)
    await expect(row(page, "secret")).to_be_visible()
    await page.reload()
    await expect(row(page, "secret")).to_be_visible()

    await page.get_by_role("button", name="Change namespace").click()
    await name("typo")
    await expect(page.locator("main")).to_contain_text("You have no rights in namespace “typo”")
    await page.get_by_role("button", name=f"Go back to {neighbour.namespace}").click()
    await expect(row(page, "secret")).to_be_visible()

    await page.evaluate("localStorage.clear()")
    linked = await page.context.new_page()
    await sign_in(linked, f"{site.address}#/?job={neighbour.namespace}/secret", guest)
    await expect(linked.get_by_role("dialog")).to_contain_text("with 3 of 3 pods")


async def test_rights_in_a_second_namespace_count_despite_an_earlier_refusal(site, team, neighbour, token):
    headers = bearer(token) | {HOME_HEADER: team.namespace}
    paths = f"api/job?name={neighbour.namespace}/secret", f"api/overview?namespace={neighbour.namespace}"
    assert [(await fetch(site, path, headers))[0] for path in paths] == [403, 403]
    await allow(team, "ada", neighbour.namespace)

    async def both_show_the_job():
        answers = [await fetch(site, path, headers) for path in paths]
        return all(status == 200 and "secret" in text for status, text in answers)

    await eventually(both_show_the_job)


async def test_only_a_good_token_from_the_page_itself_gets_data(site, team, token):
    good = bearer(token) | {HOME_HEADER: team.namespace}
    behind_tls = {"Host": "queues.test", "Origin": "https://queues.test"}
    cases = [
        (200, good | behind_tls),
        (200, good | {"Cookie": "session=" + "x" * 40_000, "Impersonate-User": "admin"}),
        (401, {}),
        (401, bearer("x" * 40_000)),
        (401, bearer("é")),
        (403, good | {"Origin": "https://other.test"}),
        (403, good | {"Origin": "null"}),
        (403, good | {"Sec-Fetch-Site": "same-site"}),
        (409, good | {HOME_HEADER: "default"}),
    ]

    async def shows_the_job():  # an answer may be a little old
        _, text = await fetch(site, "api/overview", good)
        return "mine" in text

    await eventually(shows_the_job)
    for expected, headers in cases:
        status, text = await fetch(site, "api/overview", headers)
        assert status == expected, text
        assert ("mine" in text) == (expected == 200)


async def test_one_viewers_flood_is_refused_while_another_is_served(site, team, token):
    home = {HOME_HEADER: team.namespace}
    other = await token_of(team, "bob", team.namespace)
    await fetch(site, "api/state", bearer(token) | home)
    flood = [fetch(site, "api/overview", bearer(token) | home) for _ in range(5 * AT_ONCE)]
    *flooded, served = await asyncio.gather(*flood, fetch(site, "api/overview", bearer(other) | home))
    assert {status for status, _ in flooded} == {200, 429}
    assert served[0] == 200


async def test_it_serves_tls_logs_no_token_and_stops_cleanly(team, token, tmp_path):
    pair = issue(HOST, datetime.now(UTC))
    (tmp_path / "tls.crt").write_bytes(pair.certificate)
    (tmp_path / "tls.key").write_bytes(pair.key)
    tls = ssl.create_default_context(cadata=pair.certificate.decode())
    async with shared_page(team.plane.kubeconfig, tmp_path / "log", f"--tls-dir={tmp_path}") as site:
        assert await fetch(site, "healthz", {}, ssl=tls) == (200, "ok\n")
        assert (await fetch(site, "api/viewer", bearer(token), ssl=tls))[0] == 200
        for malformed in (f"Authorization : Bearer {token}", f"Authorization: Bearer {token}\0"):
            reader, writer = await asyncio.open_connection(HOST, urlparse(site.address).port, ssl=tls)
            writer.write(f"GET /api/state HTTP/1.1\r\nHost: {HOST}\r\n{malformed}\r\n\r\n".encode())
            assert b" 400 " in await reader.readline()
            writer.close()
        site.process.send_signal(signal.SIGTERM)
        assert await exit_status(site.process) == 0
        output = site.log.read_text() + (await site.process.stdout.read()).decode()
    assert "stopping" in output
    assert token[:20] not in output


async def test_without_the_controller_the_page_says_so_and_keeps_what_it_saw(page, site, controller, token):
    await sign_in(page, site.address, token)
    await expect(row(page, "mine")).to_be_visible()
    controller.kill()
    await expect(page.locator("#alert")).to_contain_text("last that was seen, since the controller cannot be asked")
    await expect(row(page, "mine")).to_be_visible()
    await page.reload()
    await expect(page.locator("#alert")).to_contain_text("nothing to show yet, since the controller cannot be asked")
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()
