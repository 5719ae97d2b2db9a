import json
import os
import subprocess
import sys

import pytest
from yarl import URL

from tidegate.kube import credentials
from tidegate.kube.client import connect
from tidegate.kube.credentials import Authorization, find_credentials
from tidegate.kube.errors import ApiError, NoCredentials
from tidegate.sandbox.plane import kubeconfig_for

LOOPBACK = {"server": "https://127.0.0.1:1"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the credentials of the person who runs it."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def cluster(plane):
    return json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]


@pytest.fixture
def token(plane):
    return json.loads(plane.kubeconfig.read_text())["users"][0]["user"]["token"]


def write(path, cluster=LOOPBACK, user=None, *, context="sandbox", namespace=None):
    config = json.loads(kubeconfig_for(cluster, user or {"token": "x"}).replace('"sandbox"', json.dumps(context)))
    config["contexts"][0]["context"]["namespace"] = namespace
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return path


async def whoami(client):
    review = await client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]["username"]


async def test_the_flag_beats_the_variable_which_beats_the_home_folder(tmp_path, monkeypatch):
    write(tmp_path / ".kube" / "config", namespace="home")
    assert (await find_credentials()).namespace == "home"
    monkeypatch.setenv("KUBECONFIG", str(write(tmp_path / "variable", namespace="variable")))
    assert (await find_credentials()).namespace == "variable"
    assert (await find_credentials(write(tmp_path / "flag"))).namespace == "default"


async def test_of_several_files_the_first_chooses_the_context_unless_one_is_named(tmp_path, monkeypatch):
    files = [write(tmp_path / name, context=name, namespace=name) for name in ("first", "second")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "absent", *files])))
    assert (await find_credentials()).namespace == "first"
    assert (await find_credentials(context="second")).namespace == "second"


async def test_in_a_pod_the_service_account_is_used_and_its_rotated_token_read(plane, token, tmp_path, monkeypatch):
    (tmp_path / "ca.crt").write_text((plane.folder / "apiserver.crt").read_text())
    (tmp_path / "namespace").write_text("system")
    (tmp_path / "token").write_text("expired")
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(URL(plane.client.server).port))
    async with connect() as client:
        (tmp_path / "token").write_text(token + "\n")
        assert (await whoami(client), client.namespace) == ("admin", "system")


async def test_an_exec_plugin_is_run_again_when_its_token_is_refused(cluster, token, tmp_path):
    version, output = "client.authentication.k8s.io/v1", tmp_path / "output"

    def issue(token):
        status = {"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"}
        output.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    issue("revoked")
    user = {"exec": {"apiVersion": version, "command": "cat", "args": [str(output)]}}
    async with connect(write(tmp_path / "config", cluster, user)) as client:
        with pytest.raises(ApiError, match="401"):
            await whoami(client)
        issue(token)
        assert await whoami(client) == "admin"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clusters: [", "expected the node content"),
        ("", "is empty, or not a kubeconfig"),
        ("kind: Config", "no current-context"),
        ("current-context: lost\ncontexts: []", "lost"),
        (kubeconfig_for({"server": "127.0.0.1"}, {}), "https://"),
        (kubeconfig_for(LOOPBACK | {"certificate-authority": "lost.crt"}, {}), "lost.crt"),
        (kubeconfig_for(LOOPBACK, {"exec": {"apiVersion": "v1", "command": "./no-plugin"}}), "no-plugin"),
    ],
    ids=["yaml", "empty", "no context", "unknown context", "server", "authority", "plugin"],
)
async def test_a_bad_kubeconfig_is_named_with_the_cause_on_one_line(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    with pytest.raises(NoCredentials, match=rf"\Acannot use kubeconfig {tmp_path}/config: .*{cause}.*\Z"):
        await find_credentials(tmp_path / "config")


async def test_without_any_credentials_the_error_says_where_we_looked(tmp_path):
    with pytest.raises(NoCredentials, match=rf"{tmp_path}/\.kube/config.*--kubeconfig"):
        await find_credentials()
    with pytest.raises(NoCredentials, match="typo does not exist"):
        await find_credentials(tmp_path / "typo")


async def test_a_failed_refresh_keeps_the_old_token(monkeypatch):
    async def fail():
        raise NoCredentials("the plugin is down")

    monkeypatch.setattr(credentials, "REFRESH_SECONDS", -1)
    assert await Authorization(fail, "Bearer old").header() == "Bearer old"


def test_the_generated_client_is_not_loaded_and_can_still_be(tmp_path):
    program = f"""
import asyncio, pathlib, sys
from tidegate.kube.credentials import find_credentials
asyncio.run(find_credentials(pathlib.Path({str(write(tmp_path / "config"))!r})))
print("kubernetes_asyncio.client.models" in sys.modules)
import kubernetes_asyncio
print(kubernetes_asyncio.client.V1Job.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "V1Job"]
