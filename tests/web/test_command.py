"""`tidegate web` on a real API server, in a real browser."""

import asyncio
import os
import re
import signal
import sys
from urllib.parse import unquote, urlparse

from playwright.async_api import expect

from tests.compatibility.test_json_output import namespace_user
from tests.support.children import child, exit_status, printed_until
from tests.support.team import PREEMPTING
from tests.web.conftest import row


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
