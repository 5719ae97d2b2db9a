import asyncio
import base64
import contextlib
import json
import os
import ssl
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from yarl import URL

from tidegate.api.settings import Address
from tidegate.kube import credentials
from tidegate.kube.client import connect
from tidegate.kube.credentials import Authorization, find_credentials
from tidegate.kube.errors import ApiError, Forbidden, NoCredentials, Unreachable
from tidegate.kube.proxies import proxy_from_environment
from tidegate.runtime.serving import listening
from tidegate.sandbox.plane import kubeconfig_for
from tidegate.webhooks.certificates import issue

LOOPBACK = {"server": "https://127.0.0.1:1"}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the credentials of the person who runs it."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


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

    def print_next(token):
        status = {"token": token, "expirationTimestamp": "2999-01-01T00:00:00Z"}
        output.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    print_next("revoked")
    user = {"exec": {"apiVersion": version, "command": "cat", "args": [str(output)]}}
    async with connect(write(tmp_path / "config", cluster, user)) as client:
        with pytest.raises(ApiError, match="401"):
            await whoami(client)
        print_next(token)
        assert await whoami(client) == "admin"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clusters: [", "expected the node content"),
        ("", "is empty, or not a kubeconfig"),
        ("kind: Config", "no current-context"),
        ("current-context: lost\ncontexts: []", "it has no context 'lost'"),
        ("current-context: a\ncontexts: [{name: a, context: {cluster: lost}}]", "name lost in kubeconfig/clusters"),
        (kubeconfig_for({"server": "127.0.0.1"}, {}), "https://"),
        (kubeconfig_for(LOOPBACK | {"certificate-authority": "lost.crt"}, {}), "lost.crt"),
        (kubeconfig_for(LOOPBACK, {"exec": {"apiVersion": "v1", "command": "./no-plugin"}}), "no-plugin"),
        (
            kubeconfig_for(LOOPBACK, {"exec": PLUGIN | {"command": "absent", "installHint": "See\nthe wiki"}}),
            "See the wiki",
        ),
        (kubeconfig_for(LOOPBACK, {"exec": PLUGIN | {"command": "false"}}), "false ended with status 1"),
        (kubeconfig_for(LOOPBACK, {"exec": PLUGIN | {"command": "true"}}), "did not print an ExecCredential"),
        (kubeconfig_for(LOOPBACK, {"auth-provider": {"name": "azure"}}), "'azure' is not supported"),
        (kubeconfig_for(LOOPBACK | {"proxy-url": "socks5://127.0.0.1:1"}, {}), "proxy-url names a socks5 proxy"),
        (kubeconfig_for(LOOPBACK, {"as-groups": ["ops"]}), "need `as` too"),
        (kubeconfig_for(LOOPBACK, {"as": "a", "as-groups": "ops"}), "as-groups.: must be a list"),
    ],
    ids=lambda value: value[:30] if "{" not in value else "",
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


def test_the_library_is_not_loaded_until_a_kubeconfig_is_read():
    program = "import sys, tidegate.cli.run, tidegate.cli.status; print('kubernetes_asyncio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60) == "False\n"


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({"token": "old", "tokenFile": "token"}, "Bearer renewed"),
        ({"token": "old", "tokenFile": "absent"}, "Bearer old"),
        ({"token": "old", "tokenFile": "", "auth-provider": None}, "Bearer old"),
        ({"token": "old", "exec": PLUGIN | {"command": "false"}}, "Bearer old"),
        ({"username": "ada", "password": "pw"}, "Basic YWRhOnB3"),
        ({"token": None}, ""),
    ],
)
async def test_of_a_users_secrets_the_same_one_is_sent_as_by_kubectl(tmp_path, user, header):
    (tmp_path / "token").write_text("renewed\n")
    found = await find_credentials(write(tmp_path / "config", user=user))
    assert await found.authorization.header() == header


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_from_windows_is_read_and_a_name_may_be_a_number(tmp_path, encoding):
    text = yaml.safe_dump(json.loads(kubeconfig_for(LOOPBACK, {"token": "x"}))).replace("sandbox", "2024")
    (tmp_path / "config").write_text(text, encoding, newline="\r\n")
    assert await (await find_credentials(tmp_path / "config")).authorization.header() == "Bearer x"


async def test_a_quoted_false_does_not_turn_verification_off(tmp_path):
    found = await find_credentials(write(tmp_path / "config", LOOPBACK | {"insecure-skip-tls-verify": "false"}))
    assert found.tls.verify_mode == ssl.CERT_REQUIRED


async def test_an_error_about_a_user_quotes_no_secret(tmp_path):
    provider = {"name": "oidc", "config": {"refresh-token": "hush"}}
    with pytest.raises(NoCredentials, match="client-id") as caught:
        await find_credentials(write(tmp_path / "config", user={"auth-provider": provider}))
    assert "hush" not in str(caught.value)


async def test_an_empty_file_among_others_is_skipped_and_paths_are_relative_to_their_own(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    file = write(tmp_path / "inner" / "config", user={"tokenFile": "token"})
    (file.parent / "token").write_text("secret\n")
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [tmp_path / "empty", file])))
    assert await (await find_credentials()).authorization.header() == "Bearer secret"


async def test_as_gives_the_other_users_name_and_rights(cluster, token, tmp_path):
    other = {"as": "ada", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"example.com/team": ["x", "y"]}}
    async with connect(write(tmp_path / "config", cluster, {"token": token} | other)) as client:
        review = await client.separate().create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
        assert review["status"]["userInfo"] == {
            "username": "ada",
            "uid": "7",
            "groups": ["a", "b", "system:authenticated"],
            "extra": {"example.com/team": ["x", "y"]},
        }
        with pytest.raises(Forbidden):
            await client.get("/api/v1/namespaces")
        assert await whoami(client.with_token(token)) == "admin"


def plugin(folder, status):
    """It prompts, and notes each request in a file."""
    answer = json.dumps(PLUGIN | {"kind": "ExecCredential", "status": status})
    lines = ["#!/bin/sh", 'echo "$PROMPT" >&2', 'echo "$KUBERNETES_EXEC_INFO" >> "$1"', f"cat <<'END'\n{answer}\nEND"]
    (folder / "login").write_text("\n".join(lines) + "\n")
    (folder / "login").chmod(0o755)
    prompt = [{"name": "PROMPT", "value": "Enter the code 1234"}]
    return PLUGIN | {
        "command": "./login",
        "args": [str(folder / "requests")],
        "env": prompt,
        "interactiveMode": "Never",
    }


@pytest.mark.parametrize(("expiry", "runs"), [(None, 1), ("2999-01-01T00:00:00Z", 1), ("2000-01-01T00:00:00Z", 3)])
async def test_a_plugin_beside_the_file_prompts_learns_the_cluster_and_runs_again_once_expired(
    cluster, token, tmp_path, capfd, monkeypatch, expiry, runs
):
    monkeypatch.setattr(credentials, "REFRESH_SECONDS", -1)
    user = {"exec": plugin(tmp_path, {"token": token, "expirationTimestamp": expiry}) | {"provideClusterInfo": True}}
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}]
    async with connect(write(tmp_path / "config", cluster | {"extensions": extensions}, user)) as client:
        assert [await whoami(client), await whoami(client)] == ["admin", "admin"]
    assert capfd.readouterr().err.count("Enter the code 1234") == runs
    told = json.loads((tmp_path / "requests").read_text().splitlines()[0])["spec"]["cluster"]
    assert (told["server"], told["config"]) == (cluster["server"], {"audience": "lab"})
    assert b"CERTIFICATE" in base64.b64decode(told["certificate-authority-data"])


@pytest.mark.parametrize("source", ["data", "files", "plugin"])
async def test_a_client_certificate_is_presented_and_its_key_is_left_in_no_file(tmp_path, source, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "ada")]), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.sign(key, SHA256()).public_bytes(Encoding.PEM)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    served = issue("127.0.0.1", now)
    for file, content in (("ada.crt", certificate), ("ada.key", private), ("server", served.certificate + served.key)):
        (tmp_path / file).write_bytes(content)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=certificate.decode())
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(tmp_path / "server")
    users = {
        "data": {"client-certificate-data": encoded(certificate), "client-key-data": encoded(private)},
        "files": {"client-certificate": "ada.crt", "client-key": "ada.key"},
        "plugin": {
            "exec": plugin(tmp_path, {"clientCertificateData": certificate.decode(), "clientKeyData": private.decode()})
        },
    }

    async def subject(request):
        return web.json_response(dict(request.transport.get_extra_info("peercert")["subject"][0]))

    async with listening("test", subject, Address("127.0.0.1", 0), tls) as port:
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": encoded(served.certificate)}
        async with connect(write(tmp_path / "config", cluster, users[source])) as client:
            assert await client.get("/") == {"commonName": "ada"}
            assert list((tmp_path / "temporary").iterdir()) == []


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:kubernetes_asyncio")
async def test_an_expired_oidc_token_is_refreshed_at_a_trusted_issuer_alone_and_saved(tmp_path):
    def id_token(seconds):
        return f"a.{encoded(json.dumps({'exp': time.time() + seconds}).encode()).rstrip('=')}.c"

    fresh = id_token(3600)

    async def issuer(request):
        endpoint = f"https://{request.host}/token"
        return web.json_response({"token_endpoint": endpoint, "id_token": fresh, "refresh_token": "second"})

    served = issue("127.0.0.1", datetime.now(UTC))
    (tmp_path / "server").write_bytes(served.certificate + served.key)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "server")
    async with listening("test", issuer, Address("127.0.0.1", 0), tls) as port:
        settings = {"client-id": "a", "client-secret": "b", "idp-issuer-url": f"https://127.0.0.1:{port}"}
        settings |= {"id-token": id_token(-1), "refresh-token": "first"}
        user = {"auth-provider": {"name": "oidc", "config": settings}}
        with pytest.raises(NoCredentials, match="certificate verify failed"):
            await find_credentials(write(tmp_path / "config", user=user))

        settings["idp-certificate-authority-data"] = encoded(served.certificate)
        file = write(tmp_path / "config", user=user)
        assert await (await find_credentials(file)).authorization.header() == f"Bearer {fresh}"
    assert "refresh-token: second" in file.read_text()


async def test_https_proxy_carries_the_requests(cluster, token, tmp_path, monkeypatch):
    port, tunnels = URL(cluster["server"]).port, []

    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def tunnel(reader, writer):
        tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    # A name under .localhost is loopback too, but unlike 127.0.0.1 it is not exempt from the proxy.
    behind = cluster | {"server": f"https://api.localhost:{port}", "tls-server-name": "kubernetes"}
    async with await asyncio.start_server(tunnel, "127.0.0.1") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        async with connect(write(tmp_path / "config", behind, {"token": token})) as client:
            assert await whoami(client) == "admin"
    assert tunnels == [f"api.localhost:{port}"]


async def test_a_proxy_that_refuses_is_named_without_its_password(tmp_path):
    async def refuse(request):
        return web.Response(status=407)

    async with listening("test", refuse, Address("127.0.0.1", 0)) as port:
        file = write(tmp_path / "config", LOOPBACK | {"proxy-url": f"http://ada:secret@127.0.0.1:{port}"})
        async with connect(file) as client:
            with pytest.raises(Unreachable, match=f"407.*127.0.0.1:{port}") as caught:
                await client.get("/")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("server", "exempt", "proxied"),
    [
        ("https://api.lab.localhost", "", True),
        ("https://api.lab.localhost", "other.localhost, LAB.localhost", False),
        ("https://api.lab.localhost", "*.lab.localhost", False),
        ("https://api.lab.localhost", "b.localhost,127.0.0.0/8", True),
        ("https://lab.localhost", ".lab.localhost", True),
        ("https://lab.localhost:6443", "lab.localhost:6443", False),
        ("https://lab.localhost:6443", "lab.localhost:443", True),
        ("https://lab.localhost", "*", False),
        ("http://lab.localhost", "", False),
        ("https://localhost", "", False),
        ("https://127.0.0.2", "", False),
        ("https://[::1]:6443", "", False),
    ],
)
def test_no_proxy_and_loopback_addresses_are_exempt_from_the_proxy(monkeypatch, server, exempt, proxied):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert bool(proxy_from_environment(server)) == proxied
