"""The view of the racks, in a real browser."""

from playwright.async_api import expect

from tests.answers.plays import manifest, queue
from tests.answers.test_nodes import UNQUEUED, objects, played
from tests.api.manifests import model
from tests.web.conftest import PHONE, row
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.node import Pod
from tidegate.api.pod import Taint, Toleration


def node(page, name):
    return page.locator(".node", has_text=name)


def idle(nodes, *more, queues=None):
    """A model of these nodes, with no Job on them."""
    return Model(Snapshot([*(queues or objects("queues")), *nodes, *more], Configuration(), 1000))


async def test_each_node_names_its_jobs_in_words_a_tooltip_and_a_colour_of_their_own(page, serve):
    site = await serve(played(*objects("nodes"), UNQUEUED)[0])
    await page.goto(site.at("racks"))
    await expect(page.locator(".rack .heading")).to_have_text(["rack-a5 of 16 gpu free", "rack-b4 of 16 gpu free"])
    await expect(node(page, "gpu-a1").locator(".tenants")).to_have_text("default/serve 1 podother pods")
    await expect(node(page, "gpu-b1").locator(".tenants")).to_have_text("default/train 2 pods")
    await node(page, "gpu-b1").get_by_title("default/train").hover()  # which fails if something covers it
    colours = await page.locator(".bar .job").evaluate_all("all => all.map((i) => getComputedStyle(i).backgroundColor)")
    assert colours[0] == colours[1] != colours[2] == colours[3]
    await node(page, "gpu-b1").get_by_role("link").click()
    await expect(page.get_by_role("dialog")).to_contain_text("with 4 of 6 pods")


async def test_a_search_marks_the_nodes_and_jobs_that_it_finds(page, serve):
    site = await serve(played(*objects("nodes"))[0])
    await page.goto(site.at("racks", search="gpu-a2"))
    await expect(page.locator(".marked .node-name")).to_have_text(["gpu-a2"])
    await page.get_by_label("Search").fill("job/tr*")
    await expect(page.locator(".marked .node-name")).to_have_text(["gpu-b1", "gpu-b2"])
    await expect(page.locator("mark")).to_have_text(["default/train"] * 2)


async def test_the_job_that_waits_for_nodes_is_listed_with_what_it_lacks(page, serve):
    await page.goto((await serve(played(*objects("nodes"))[0])).at("racks"))
    await expect(row(page, "default/wide")).to_contain_text("it needs 8 nvidia.com/gpu on one node")


async def test_only_room_that_a_pod_could_use_is_free_and_the_rest_says_why(page, serve):
    tainted, busy, outside, usable = objects("nodes")
    tainted.spec.taints = (Taint(key="repair", effect="NoSchedule"),)
    outside.metadata.labels["example.com/pool"] = "other"
    usable.spec.taints = (Taint(key="gpu", effect="NoSchedule"),)
    queues = objects("queues")
    queues[1].spec.tolerations = (Toleration(key="gpu", operator="Exists"),)
    spec = {"nodeName": busy.metadata.name, "containers": [{"resources": {"requests": {"cpu": 96}}}]}
    hog = parse(Pod, {"metadata": {"name": "hog"}, "spec": spec})
    await page.goto((await serve(idle([tainted, busy, outside, usable], hog, queues=queues))).at("racks"))
    await expect(page.locator(".rack .heading")).to_have_text(["rack-a0 of 16 gpu free", "rack-b8 of 16 gpu free"])
    await expect(page.locator(".unusable-note")).to_contain_text(["8 tainted repair, 8 out of cpu", "8 in no flavor"])


async def test_a_cordoned_node_is_told_from_one_that_is_not_ready(page, serve):
    cordoned, broken, *_ = objects("nodes")
    cordoned.spec.unschedulable = True
    broken.status.conditions = ()
    await page.goto((await serve(idle([cordoned, broken]))).at("racks"))
    await expect(page.locator(".node .pill")).to_have_text(["cordoned", "not ready"])


async def test_a_long_node_name_takes_one_line_of_a_phone(page, serve):
    long, short, *_ = objects("nodes")
    long.metadata.name = "gke-research-cluster-a3-highgpu-8g-pool-5f3c9a1e-x7kq"
    await page.set_viewport_size(PHONE)
    await page.goto((await serve(idle([long, short]))).at("racks"))
    await expect(page.locator(".node-name")).to_have_count(2)
    first, second = [await each.bounding_box() for each in await page.locator(".node-name").all()]
    assert first["height"] == second["height"]
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def queue_of_hosts():
    """A queue whose flavor takes any node, and has a Topology of hosts alone."""
    flavor, _, cluster_queue, _ = queue(8, "hosts")
    topology = manifest("Topology", "hosts", spec={"levels": [{"nodeLabel": names.HOSTNAME_LABEL}]})
    return [model(each) for each in (topology, flavor | {"spec": {"topologyName": "hosts"}}, cluster_queue)]


async def test_a_topology_of_hosts_alone_uses_the_whole_width(page, serve):
    await page.goto((await serve(idle(objects("nodes"), queues=queue_of_hosts()))).at("racks"))
    await expect(page.locator(".node")).to_have_count(4)
    assert len({(await each.bounding_box())["y"] for each in await page.locator(".node").all()}) == 1


async def test_two_topologies_draw_each_node_once(page, serve):
    await page.goto((await serve(idle(objects("nodes"), *queue_of_hosts()))).at("racks"))
    await expect(page.locator(".node-name")).to_have_text(["gpu-a1", "gpu-a2", "gpu-b1", "gpu-b2"])
    await expect(page.locator(".rack h2")).to_have_text(["rack-a", "rack-b"])


async def test_jobs_that_the_viewer_may_not_see_are_not_linked(page, serve, monkeypatch):
    site = await serve(played(*objects("nodes"))[0])
    monkeypatch.setattr(Model, "name", lambda _model, _key: "a Job of another namespace")
    await page.goto(site.at("racks"))
    await expect(node(page, "gpu-b1")).to_contain_text("a Job of another namespace: 2 pods")
    await expect(page.locator(".node a")).to_have_count(0)
