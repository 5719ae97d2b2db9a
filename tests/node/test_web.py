"""The chart's shared page, with a real kubelet and kube-proxy."""

import aiohttp

from tests.node.chart import NAMESPACE, RELEASE, Chart
from tests.node.test_chart import SMALL_POD
from tests.web.sharing import eventually
from tidegate.web.shared import HOME_HEADER


async def test_the_shared_page_shows_a_viewer_their_job_with_no_rights_of_its_own(plane, team):
    await team.queue(cpu="100m")
    await team.start("mine", pod=SMALL_POD)
    await team.kubectl("create", "serviceaccount", "viewer")
    account = f"--serviceaccount={team.namespace}:viewer"
    await team.kubectl("create", "rolebinding", "viewer", "--clusterrole=view", account)
    token = (await team.kubectl("create", "token", "viewer")).strip()

    chart = Chart(plane)
    await chart.upgrade(web={"enabled": True})
    service = await team.client.get(f"/api/v1/namespaces/{NAMESPACE}/services/{RELEASE}-web")
    address = f"https://{service['spec']['clusterIP']}"
    self_signed = aiohttp.TCPConnector(ssl=False)
    async with aiohttp.ClientSession(address, connector=self_signed, headers={HOME_HEADER: team.namespace}) as session:

        async def is_routed():
            try:
                async with session.get("/healthz", timeout=aiohttp.ClientTimeout(2)) as answer:
                    return answer.ok
            except (aiohttp.ClientError, TimeoutError):
                return False

        await eventually(is_routed)
        async with session.get("/api/overview") as answer:
            assert answer.status == 401
        async with session.get("/api/overview", headers={"Authorization": f"Bearer {token}"}) as answer:
            assert answer.status == 200, await answer.text()
            overview = await answer.json()
    assert [row["name"] for row in overview["running"]["rows"]] == [f"{team.namespace}/mine"]

    logs = await chart.logs()
    assert "The shared page is at https://" in logs
    assert token not in logs
    await chart.upgrade(web={"enabled": False})
