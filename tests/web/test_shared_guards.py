"""What the shared page refuses to do with its viewers' tokens."""

import contextlib
import socket
import sys

import aiohttp
import pytest

from tests.support.children import completed
from tidegate.sandbox.plane import kubeconfig_for
from tidegate.web.server import HOST
from tidegate.web.site import page_app, running


async def test_a_bug_is_logged_without_its_text_which_may_quote_a_token(caplog):
    @contextlib.asynccontextmanager
    async def faulty_door(request):
        yield int(request.headers["Authorization"])

    listener = socket.create_server((HOST, 0))
    address = f"http://{HOST}:{listener.getsockname()[1]}/api/state"
    headers = {"Authorization": "Bearer s3cret"}
    async with running(page_app(faulty_door), listener), aiohttp.request("GET", address, headers=headers) as answer:
        assert answer.status == 500
    assert "ValueError" in caplog.text
    assert "faulty_door" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("flags", "refusal"),
    [
        (["--shared"], "which has no TLS"),
        (["--shared", "--tls-dir=.", "--plain-http"], "either --tls-dir or --plain-http"),
        (["--shared", "--address=here"], "is no IP address"),
        ([f"--address={HOST}"], "need --shared"),
    ],
)
async def test_the_command_refuses_what_is_unsafe_or_unclear(tmp_path, flags, refusal):
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(kubeconfig_for({"server": f"http://{HOST}:1"}, {}))
    done = await completed(sys.executable, "-m", "tidegate", "web", "--port=0", f"--kubeconfig={kubeconfig}", *flags)
    assert done.returncode == 1
    assert refusal in done.stderr
