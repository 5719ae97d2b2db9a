"""The view of who used what, in a real browser."""

import re
from dataclasses import replace

from playwright.async_api import expect

from tests.answers.test_stops import seen
from tests.lifecycle.story import Story
from tests.web.conftest import PHONE
from tidegate.answers.snapshot import Model


def an_hour_of(name, namespaces):
    """A model in which a Job of that name has had 2 cpu for an hour in each namespace."""
    story = Story()
    story.submit(name, 2)
    story.wait(3600)
    snapshot = seen(story).snapshot
    workload = story.workload(name)
    copies = [replace(workload, metadata=replace(workload.metadata, namespace=each, uid=each)) for each in namespaces]
    return Model(replace(snapshot, objects=copies))


async def test_jobs_of_one_name_have_a_row_each_above_a_total_of_all_rows(page, serve):
    site = await serve(an_hour_of("train", "abc"))
    await page.goto(site.at("usage", by="job"))
    await expect(page.locator("tbody th")).to_have_text(["a/train", "b/train", "c/train"])
    await page.goto(site.at("usage", by="job", limit=1))
    await expect(page.locator("tbody tr")).to_have_count(1)
    await expect(page.locator("tfoot")).to_have_text(re.compile(r"^Total6(\.0\d)?$"))


async def test_a_long_name_leaves_the_figures_on_a_phones_screen(page, serve):
    site = await serve(an_hour_of("w" * 50, ["n" * 63]))
    await page.set_viewport_size(PHONE)
    await page.goto(site.at("usage", by="job"))
    figures = page.locator("td[data-title]")
    await expect(figures).to_have_count(3)
    for figure in await figures.all():
        await expect(figure).to_be_in_viewport(ratio=1)
