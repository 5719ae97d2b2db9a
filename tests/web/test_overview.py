"""The tiles, the queues and the lists of Jobs, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.answers.gpus import busy, gpu_job
from tests.answers.plays import cluster, job, manifest, queue
from tests.answers.test_readiness import READY, waiting, with_pods
from tests.web.conftest import reading, row

MARKUP = "<img src=x onerror=alert(1)>"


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


def in_cohort(cpu, name, lending_limit=None, **spec):
    made = queue(cpu, name, cohortName="all", **spec)
    if lending_limit is not None:
        made[2]["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["lendingLimit"] = lending_limit
    return made


@pytest.mark.parametrize(
    ("queues", "pods", "words"),
    [
        (queue(16, stopPolicy="Hold"), 1, "0 / 1616 stopped"),
        (in_cohort(16, "main", stopPolicy="Hold"), 1, "0 / 1616 stopped"),
        (in_cohort(6, "main") + in_cohort(4, "other", lending_limit=2), 8, "8 / 102 idle, guaranteed"),
        (in_cohort(6, "main") + in_cohort(4, "other", lending_limit=2), 7, "7 / 101 idle2 idle, guaranteed"),
        (in_cohort(6, "main") + in_cohort(4, "other"), 10, "10 / 10full"),
    ],
    ids=["held", "held-in-a-cohort", "guaranteed", "idle-and-guaranteed", "full"],
)
async def test_a_tile_says_full_only_if_it_is(page, serve, queues, pods, words):
    await page.goto((await serve(cluster(queues, job("mine", pods)))).link)
    await expect(page.locator(".tile .figure")).to_have_text(words)


async def test_of_seven_flavors_the_fullest_have_tiles(page, serve):
    flavors = [f"f{n}" for n in range(7)]
    quotas = [{"name": name, "resources": [{"name": "cpu", "nominalQuota": 2}]} for name in flavors]
    queues = queue(0, resourceGroups=[{"coveredResources": ["cpu"], "flavors": quotas[::-1]}])
    site = await serve(cluster([*queues, *(manifest("ResourceFlavor", name) for name in flavors)], job("mine", 2)))
    await page.goto(site.link)
    await expect(page.locator(".tile")).to_have_count(6)
    await expect(page.locator(".tile", has_text="f6")).to_contain_text("full")
    await expect(page.locator(".tiles")).to_contain_text("1 more quota")


async def test_quota_that_another_queue_uses_is_marked_as_lent(page, serve):
    await page.goto((await serve(cluster(in_cohort(2, "main") + in_cohort(4, "other"), job("mine", 5)))).link)
    await expect(page.locator(".queues .amount")).to_have_text(["5 / 23 borrowed", "0 / 43 lent"])
    await expect(page.locator(".bar .lent").last).to_be_visible()
    await expect(page.locator(".loans")).to_have_text("Lent: 3 standard cpu")


async def test_a_cluster_queue_is_not_taken_for_a_local_queue_of_its_name(page, serve):
    crossed = [
        manifest("LocalQueue", "gpu", spec={"clusterQueue": "main"}),
        manifest("LocalQueue", "own", spec={"clusterQueue": "gpu"}),
    ]
    queues = [*queue(1), *queue(1, "gpu")[:-1], *crossed]
    await page.goto((await serve(cluster(queues, job("theirs", queue="gpu"), job("its", queue="own")))).link)
    await page.locator(".tree").get_by_role("link", name="gpu").click()
    await expect(page.locator(".row .name")).to_have_text(["default/its"])


async def test_a_local_queue_can_be_chosen_where_cluster_queues_are_hidden(page, serve):
    model = cluster(queue(1) + queue(1, "other"), job("one"), job("two", queue="other"), hidden=["ClusterQueue", "Job"])
    await page.goto((await serve(model)).link)
    await page.locator(".tree").get_by_role("link", name="other").click()
    await expect(page.locator(".row .name")).to_have_text(["default/two"])


async def test_opening_a_waiting_sweep_shows_its_waiting_jobs_first(page, serve):
    await page.goto((await serve(busy(sweep=24))).link)
    await row(page, "8 Jobs").click()
    await expect(page.locator(".jobs h2")).to_have_text(["Waiting8", "Running16"])
    await expect(row(page, "sweep-016")).to_be_focused()
    await expect(row(page, "sweep-016")).to_be_in_viewport()


async def test_show_more_passes_the_focus_to_the_first_new_row(page, serve):
    site = await serve(cluster(queue(1), *(job(f"sweep-{n:02}") for n in range(60))))
    await page.goto(site.at(series="default/sweep-*"))
    await page.get_by_text("Show more").press("Enter")
    await expect(row(page, "sweep-51")).to_be_focused()


@pytest.mark.parametrize("is_open", [False, True])
async def test_the_focus_stays_in_the_list_when_its_job_ends(page, serve, is_open):
    site = await serve(cluster(queue(3), job("a"), job("b"), job("last")))
    await page.goto(site.link)
    await row(page, "default/last").focus()
    if is_open:
        await page.keyboard.press("Enter")
        await expect(page.locator(".headline")).to_be_visible()
    site.news.put_nowait(reading(cluster(queue(3), job("a"), job("b"))))
    await expect(page.locator(".row")).to_have_count(2)
    if is_open:
        await page.keyboard.press("Escape")
    await expect(row(page, "default/b")).to_be_focused()
