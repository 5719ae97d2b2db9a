"""What `tidegate simulate` reports: in Chromium, and in the terminal where that says the same."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.answers.plays import job, manifest, queue
from tests.cli.offline import as_yaml, tidegate
from tidegate.errors import CommandError

PHONE = {"width": 390, "height": 800}
TEAMS = ("nlp", "rl", "vision")
NO_QUEUE_COLUMN = "name,arrival,run,gpus\nfirst,0,10,4\nsecond,1,10,4\n"
LONG_HISTORY = "name,arrival,run,gpus\n" + "".join(f"run-{number},{number},1,1\n" for number in range(300))
FATES = as_yaml(
    *queue(4),
    job("victim", 4, run=100),
    job("urgent", 4, at=10, urgent=True),
    job("elastic", 4, at=200, run=100, minimum=2),
    job("small", 2, at=210, urgent=True),
    job("slow", at=500, run=100, limit=5),
    job("huge", 9, at=600),
)


def gpu_queue(name="main", gpus=4):
    """A ClusterQueue that also covers cpu and memory, which the histories do not ask for."""
    quotas = {"cpu": 64, "memory": "1Ti", "example.com/gpu": gpus}
    resources = [{"name": resource, "nominalQuota": quota} for resource, quota in quotas.items()]
    group = {"coveredResources": list(quotas), "flavors": [{"name": "standard", "resources": resources}]}
    return manifest("ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group]})


def local_queue(namespace, cluster_queue):
    made = manifest("LocalQueue", "gpu", spec={"clusterQueue": cluster_queue})
    made["metadata"]["namespace"] = namespace
    return made


FLAVOR = manifest("ResourceFlavor", "standard")
ONE_QUEUE = as_yaml(FLAVOR, gpu_queue(), local_queue("default", "main"))
THREE_QUEUES = as_yaml(FLAVOR, *map(gpu_queue, TEAMS), *(local_queue(team, team) for team in TEAMS))


@pytest.fixture
def file(tmp_path):
    """Writes a file, and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.fixture
def simulate(file):
    """Returns what the command prints, with each run of spaces and line ends as one space."""

    def run(manifests, *options, history=None):
        files = [file("manifests.yaml", manifests)]
        if history:
            files.append(file("history.csv", history))
        return " ".join(tidegate("simulate", *files, *options).stdout.split())

    return run


@pytest.fixture
def report(page, simulate, tmp_path):
    """Opens the report in the page, and returns what the terminal showed."""

    async def show(manifests, *options, history=None):
        path = tmp_path / "report.html"
        printed = simulate(manifests, "--html", path, *options, history=history)
        await page.goto(path.as_uri())
        return printed

    return show


def row(page, name):
    return page.get_by_role("option", name=f"default/{name},")


def names(page):
    return page.locator("#rows .name")


def compared(page, title):
    """The cells of one row of the comparison, after its title."""
    line = page.locator("#comparison tr", has=page.get_by_text(title, exact=True))
    return line.locator("td:not(:first-child)")


async def scroll_to(page, pixels):
    await page.locator("#scroller").evaluate("(list, top) => list.scrollTo(0, top)", pixels)


@pytest.mark.parametrize(
    ("options", "request_to_choose"),
    [
        ([], r"names no queue, and there are several \(nlp, rl, vision\); choose one with --set"),
        (["--set=namespace=other"], "names no queue, and there are several"),
        (["--set=queue=gpu"], "LocalQueue gpu in nlp, rl, vision; choose one with --set namespace="),
    ],
    ids=["no queue", "another namespace", "the shared name"],
)
def test_local_queues_that_share_a_name_are_not_one_queue(simulate, options, request_to_choose):
    with pytest.raises(CommandError, match=request_to_choose):
        simulate(THREE_QUEUES, *options, history=NO_QUEUE_COLUMN)


@pytest.mark.parametrize("choice", ["--set=queue=rl", "--set=namespace=rl", "--namespace=rl"])
def test_the_chosen_queue_takes_the_history(simulate, choice):
    printed = json.loads(simulate(THREE_QUEUES, choice, "-ojson", history=NO_QUEUE_COLUMN))
    jobs = printed["scenarios"][0]["jobs"]
    assert [(each["queue"], each["state"]) for each in jobs] == [("rl", "Finished")] * 2
    assert "the only one here" not in " ".join(printed["notes"])


def test_local_queues_of_one_cluster_queue_need_no_choice(simulate):
    queues = as_yaml(FLAVOR, gpu_queue(), *(local_queue(team, "main") for team in TEAMS))
    assert "2 of 2 Jobs finished" in simulate(queues, history=NO_QUEUE_COLUMN)


async def test_a_misspelt_queue_is_said_to_replace_nothing(page, report, file):
    more = file("more.yaml", as_yaml(gpu_queue("mian", 8)))
    printed = await report(ONE_QUEUE, "--compare-queues", more, history=NO_QUEUE_COLUMN)
    said = "more.yaml: It replaces nothing, and adds ClusterQueue mian. Should mian be main?"
    assert said in printed
    await expect(page.locator("#differences")).to_have_text(said)


@pytest.mark.parametrize(
    ("option", "text", "difference"),
    [
        ("--compare-queues", as_yaml(FLAVOR, gpu_queue(gpus=8)), "It replaces ClusterQueue main."),
        (
            "--compare-queues",
            as_yaml(gpu_queue(gpus=8), gpu_queue("main2")),
            "It replaces ClusterQueue main, and adds ClusterQueue main2.",
        ),
        ("--compare-queues", ONE_QUEUE, "It changes nothing: all its objects are as given."),
        ("--compare-config", "resize: {enabled: true}", "It changes nothing: the Configuration is as given."),
    ],
    ids=["replaces", "adds", "same queues", "same configuration"],
)
def test_a_comparison_says_what_it_changes(simulate, file, option, text, difference):
    printed = simulate(ONE_QUEUE, option, file("other.yaml", text), "-ojson", history=NO_QUEUE_COLUMN)
    assert json.loads(printed)["scenarios"][1]["difference"] == difference


async def test_a_job_that_passes_its_limit_ran_out_of_time(page, report):
    printed = await report(FATES, "--compare-no-resize")
    assert "1 ran out of time." in printed
    assert "OUT OF" in printed
    assert "Ran out of time 1 1" in printed
    await expect(page.locator("#summary")).to_contain_text("4 of 6 Jobs finished. 1 ran out of time. 1 left waiting.")
    await expect(compared(page, "Ran out of time")).to_have_text(["1", "1"])
    await expect(page.locator("#queues")).to_contain_text("Ran out of time")

    colour = "mark => getComputedStyle(mark).backgroundColor"
    timed_out = await row(page, "slow").locator(".mark").evaluate(colour)
    assert timed_out != await row(page, "victim").locator(".mark").evaluate(colour)
    assert timed_out == await page.locator("#legend span", has_text="ran out of time").locator("i").evaluate(colour)
    await row(page, "slow").click()
    await expect(page.locator("#story")).to_contain_text("8m25s Ran out of time")


async def test_long_names_keep_their_ends(page, report):
    start = "sweep-" + "resnet50-imagenet-" * 6
    await report(ONE_QUEUE, history=f"name,arrival,run,gpus\n{start}lr-0.1,0,1,1\n{start}lr-0.2,0,1,1")
    for size in (page.viewport_size, PHONE):
        await page.set_viewport_size(size)
        await page.locator("#scroller").scroll_into_view_if_needed()
        ends = names(page).locator(":last-child")
        await expect(ends).to_have_text([re.compile(r"lr-0\.1$"), re.compile(r"lr-0\.2$")])
        overflows = await names(page).evaluate_all("names => names.map(name => name.scrollWidth - name.clientWidth)")
        assert overflows == [0, 0]


async def test_a_tap_opens_a_row_on_a_phone(page, report, browser):
    await report(FATES, "--compare-no-resize")
    async with await browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        phone = await context.new_page()
        await phone.goto(page.url)
        assert await phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        await row(phone, "victim").tap()
        await expect(phone.locator("#story")).to_contain_text("Evicted, for default/urgent")
        await expect(phone.locator("#story")).to_be_in_viewport(ratio=0.99)
        await expect(phone.locator("#tip")).to_be_hidden()
        await phone.get_by_role("button", name="Close").tap()
        await expect(phone.locator("#story")).to_be_hidden()


async def test_keys_open_rows(page, report):
    await report(ONE_QUEUE, history=LONG_HISTORY)
    await page.locator("#filter").press("Tab")
    for key, number in (("Enter", 0), ("ArrowDown", 1), ("End", 299), ("ArrowUp", 298), ("Home", 0)):
        await page.keyboard.press(key)
        await expect(page.locator("#story")).to_contain_text(f"default/run-{number} in main")
        await expect(page.get_by_role("option", selected=True)).to_contain_text(f"run-{number}")
        await expect(row(page, f"run-{number}")).to_be_in_viewport(ratio=0.99)
    await page.keyboard.press("Escape")
    await expect(page.locator("#story")).to_be_hidden()


async def test_the_tooltip_follows_the_rows_as_they_scroll(page, report):
    await report(ONE_QUEUE, history=LONG_HISTORY)
    await row(page, "run-2").hover()
    await expect(page.locator("#tip")).to_contain_text("default/run-2 in")
    height = (await row(page, "run-2").bounding_box())["height"]
    await scroll_to(page, 100 * height)
    await expect(page.locator("#tip")).to_contain_text("default/run-102 in")
    await page.evaluate("scrollTo(0, 0)")
    await expect(page.locator("#tip")).to_be_hidden()


async def test_the_filter_finds_the_words_that_the_page_shows(page, report):
    await report(FATES)
    found_by = {
        "evicted": "victim",
        "ran out of time": "slow",
        "Shrunk": "elastic",
        "left waiting": "huge",
        "fewer pods": "elastic",
        "never fit": "huge",
        " finished  vict": "victim",
    }
    for words, name in found_by.items():
        await page.fill("#filter", words)
        await expect(names(page)).to_have_text([f"default/{name}"])
    await page.fill("#filter", "nothing-like-it")
    await expect(page.get_by_role("status")).to_have_text("None of 6 Jobs")


async def test_a_filter_starts_at_its_first_match(page, report):
    await report(ONE_QUEUE, history=LONG_HISTORY)
    await scroll_to(page, 2000)
    await expect(row(page, "run-0")).to_have_count(0)
    await page.fill("#filter", "run-1")
    await expect(names(page).first).to_have_text("default/run-1")
    await expect(page.get_by_role("status")).to_have_text("111 of 300 Jobs")


async def test_each_scenario_states_its_quota(page, report, file):
    more = file("more.yaml", as_yaml(gpu_queue(gpus=8)))
    printed = await report(ONE_QUEUE, "--compare-queues", more, history=NO_QUEUE_COLUMN)
    assert "main 100% of 4" in printed
    assert "Quota of example.com/gpu 4 8" in printed
    await expect(compared(page, "Quota of example.com/gpu")).to_have_text(["4", "8"])
    await row(page, "second").click()
    await expect(page.locator("#story")).to_contain_text("10s Started")
    await page.get_by_role("button", name="more.yaml").click()
    await expect(page.locator("#summary")).to_contain_text("Quota: 8 example.com/gpu.")
    await expect(page.locator("#queues table")).to_contain_text("91% of 8")
    await expect(page.locator("#story")).to_contain_text("1s Started")


async def test_files_of_one_name_get_labels_of_their_own(page, report, file):
    six = file("six/more.yaml", as_yaml(gpu_queue(gpus=6)))
    eight = file("eight/more.yaml", as_yaml(gpu_queue(gpus=8)))
    options = [f"--compare-queues={path}" for path in (six, eight, six)]
    printed = await report(ONE_QUEUE, *options, history=NO_QUEUE_COLUMN)
    labels = ["as given", "six/more.yaml", "eight/more.yaml", "six/more.yaml (2)"]
    await expect(page.locator("#tabs button")).to_have_text(labels)
    assert [label for label in labels if f"{label}: 2 of 2 Jobs" not in printed] == []


async def test_a_history_of_gpus_alone_has_no_empty_charts(page, report):
    printed = await report(THREE_QUEUES, "--set=queue=rl", history=NO_QUEUE_COLUMN)
    assert "UTILISATION example.com/gpu nlp" in printed
    assert "No Job held any cpu or memory." in printed
    await expect(page.locator("#notes")).to_contain_text("No Job held any cpu or memory.")
    titles = [re.compile("^Backlog"), "example.com/gpu · 33% of 12", "rl · example.com/gpu · 100% of 4"]
    await expect(page.locator(".charts h3")).to_have_text(titles)


async def test_a_job_that_is_left_waiting_does_not_squeeze_the_others(page, report):
    history = LONG_HISTORY.replace("run-0,0,1,1", "run-0,0,1,9")
    await report(ONE_QUEUE, history=history)
    bar = await row(page, "run-1").locator(".pods").bounding_box()
    assert bar["width"] > 20


async def test_a_quota_without_a_limit_does_not_flatten_its_chart(page, report):
    queues = as_yaml(FLAVOR, gpu_queue(gpus="9E"))
    assert "0% of 9E" in await report(queues, history=NO_QUEUE_COLUMN)
    chart = page.get_by_role("img", name="main · example.com/gpu · 0% of 9E")
    opacity_of_middle = """canvas => {
        const middle = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 9, 1);
        return Math.min(...middle.data.filter((value, index) => index % 4 === 3));
    }"""
    assert await chart.evaluate(opacity_of_middle) == 255


async def test_names_stay_text(page, report):
    markup = "</script><b>bold</b>"
    await report(ONE_QUEUE, history=f"name,arrival,run,gpus\n{markup},0,1,9")
    await page.get_by_role("option").click()
    for place in ("#rows", "#story", "#stuck"):
        await expect(page.locator(place)).to_contain_text(markup)
