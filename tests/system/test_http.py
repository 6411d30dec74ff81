import gzip
import shutil
import ssl
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from safefix.model.errors import NetworkError
from safefix.system import http
from safefix.system.connection import Connection, redact
from safefix.system.http import Client
from scenarios.server import Hang, Reply, Reset


@pytest.fixture
def waits(monkeypatch):
    recorded = []
    monkeypatch.setattr(http.time, "sleep", recorded.append)
    return recorded


def in_turn(registry, *faults):
    pending = list(faults)
    registry.fault = lambda _: pending.pop(0) if pending else None


def test_resets_and_a_request_to_wait_are_retried(registry, waits):
    package = registry.publish("a@1.0.0", files={"blob": 50_000})
    in_turn(registry, Reset(), Reply.too_many_requests(7), Reset(after=1000))
    assert Client(Connection()).request("GET", registry.url + package.path[1:]).body == package.archive
    assert 7 in waits


@pytest.mark.parametrize(
    ("fault", "attempts"), [(Reply(503), 4), (Reply.too_many_requests(3600), 1), (Hang(), 2), (Reply(404), 1)]
)
def test_retries_are_bounded(registry, waits, fault, attempts):
    registry.fault = lambda _: fault
    with pytest.raises(NetworkError) as raised:
        Client(Connection(timeout_seconds=0.2)).request(
            "GET", registry.url.replace("//", "//user:secret@") + "a?token=secret"
        )
    assert "secret" not in str(raised.value)
    assert len(registry.requests) == attempts


def test_a_reply_is_limited_by_what_it_expands_to(registry):
    in_turn(registry, Reply(200, gzip.compress(bytes(5_000_000)), {"Content-Encoding": "gzip"}))
    with pytest.raises(NetworkError, match=r"larger than the limit of 1\.0 MB"):
        Client(Connection()).request("GET", registry.url, limit=1_000_000)


def test_a_proxy_is_used_except_for_the_hosts_that_it_exempts(registry):
    registry.publish("a@1.0.0")
    assert b"1.0.0" in Client(Connection(http_proxy=registry.url)).request("GET", "http://registry.invalid/a").body
    assert registry.requests[0].headers["host"] == "registry.invalid"
    assert Connection(http_proxy=registry.url, no_proxy=(".invalid",)).proxy_for("http://registry.invalid/a") is None


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_private_authority_is_trusted_only_when_the_settings_name_it(tmp_path):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
        *subject,
    ]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), lambda *each: SimpleHTTPRequestHandler(*each, directory=tmp_path)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/"
        for trusting in (
            Connection(ca_file=certificate),
            Connection(extra_ca_file=certificate),
            Connection(verify=False),
        ):
            assert Client(trusting).request("GET", url).status == 200
        with pytest.raises(NetworkError, match="TLS"):
            Client(Connection()).request("GET", url)
        server.shutdown()


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("GET https://me:s3cret@a.invalid/s3cret/x?k=s3cret - 404.", "GET https://a.invalid - 404."),
        ("Authorization: Bearer s3cret", "Authorization: Bearer ***"),
        ("//a.invalid/:_authToken=s3cret was used", "//a.invalid/:_authToken=*** was used"),
        ("git+ssh://s3cret@a.invalid/x.git", "git+ssh://a.invalid/x.git"),
    ],
)
def test_a_manager_s_output_is_shown_without_secrets(printed, shown):
    assert redact(printed) == shown
