"""The search of the overview, in a real browser."""

import asyncio

from playwright.async_api import expect

from tests.answers.plays import cluster, job, queue
from tests.properties.world import merged
from tests.web.conftest import row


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


def labelled(name, rate):
    return merged(job(name), {"metadata": {"labels": {"example.com/lr": rate}}})


SWEEP = ["sweep-lr-1", "sweep-lr-2"]
FOUND = {
    "sweep-lr-*": SWEEP,
    "never fits": ["huge"],
    "default/sweep-lr-*": SWEEP,
    "job/huge": ["huge"],
    "example.com/lr": SWEEP,
    "lr=0.1": ["sweep-lr-1"],
    "example.com/lr=0.15": ["sweep-lr-2"],
    "lr=0.1*": SWEEP,
    "waits for quota": ["sweep-lr-2"],
    "weep-*": [],
    "jobs.batch/huge": ["huge"],
}


async def test_a_search_finds_the_words_that_the_page_shows_and_whole_labels(page, serve):
    site = await serve(cluster(queue(1), labelled(SWEEP[0], "0.1"), labelled(SWEEP[1], "0.15"), job("huge", 9)))
    await page.goto(site.link)
    await expect(page.locator(".row")).to_have_count(3)
    for words, jobs in FOUND.items():  # no two in a row find the same, so each check sees a new answer
        await page.get_by_role("searchbox").fill(words)
        await expect(page.locator(".row .name"), words).to_have_text([f"default/{name}" for name in jobs])
