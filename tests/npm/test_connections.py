"""safefix reaches a registry wherever npm does, and its exit code outlives its output."""

import os
import select
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

from safefix.ecosystems.node.project.npmrc import Npmrc
from scenarios.sandbox import SAFEFIX
from scenarios.server import Delay

IMPATIENT = """
import sys
from safefix.cli import main, terminal
terminal._PATIENCE_SECONDS = 0.2
sys.exit(main.main(sys.argv[1:]))
"""


def test_a_slow_audit_is_waited_for_as_long_as_npm_would_and_the_wait_is_shown(world):
    world.vulnerable("--package-lock-only")
    npm_waits = int(world.sandbox.npm("config", "get", "fetch-timeout").stdout) / 1000
    assert Npmrc.load(world.root, world.sandbox.env).connection().timeout_seconds == npm_waits
    world.registry.fault = lambda request: Delay(1) if request.is_audit else None
    result = world.sandbox.run(sys.executable, "-c", IMPATIENT, "audit", "--format", "json")
    assert (result.code, len(result.json["findings"])) == (1, 1)
    assert "Auditing: still waiting after" in result.stderr
    hasty = {"npm_config_fetch_timeout": "100", "npm_config_fetch_retries": "0"}
    assert "no answer within 0.1 seconds" in world.expect(4, "audit", env=hasty)["error"]


def test_a_registry_s_token_also_serves_archives_elsewhere_on_its_host(world):
    world.vulnerable()
    registry, answer = world.registry, world.registry.answer
    registry.token = "s3cret"

    def below_a_path(request):
        request.path = request.path.removeprefix("/api/npm")
        return answer(request)

    registry.fault = below_a_path
    world.sandbox.env["npm_config_registry"] = f"{registry.url}api/npm/"
    world.sandbox.user_npmrc.write_text(registry.token_line().replace("/:", "/api/npm/:"))
    world.fix()
    assert world.version_at("node_modules/vul") == "1.0.1"


class Socks(socketserver.BaseRequestHandler):
    """Version 5 with no login. Whatever name is asked for, it connects to the test's registry."""

    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(b"\5\0")
        self.server.asked.append(client.recv(262)[5:-2])
        client.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.registry) as upstream:
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                (upstream if source is client else client).sendall(data)


def test_a_socks_proxy_is_used(world):
    world.vulnerable("--package-lock-only")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads, proxy.asked = True, []
        proxy.registry = "127.0.0.1", int(world.registry.url.rstrip("/").rpartition(":")[2])
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        world.write({".npmrc": f"proxy=socks://127.0.0.1:{proxy.server_address[1]}\n"})
        report = world.expect(1, "audit", env={"npm_config_registry": "http://registry.invalid/"})
        proxy.shutdown()
    assert len(report["plan"]["fixed"]) == 1 and b"registry.invalid" in proxy.asked


@pytest.mark.parametrize("form", ["json", "text"])
@pytest.mark.parametrize("output", ["closed pipe", "/dev/full"])
def test_the_exit_code_tells_what_is_on_disk_when_the_output_fails(world, output, form):
    if output == "closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
    elif os.path.exists(output):
        writer = os.open(output, os.O_WRONLY)
    else:
        pytest.skip(f"needs {output}")
    world.vulnerable("--package-lock-only")
    for words, code, version in (("--dry-run", 1, "1.0.0"), ("--yes", 0, "1.0.1")):
        argv = [*SAFEFIX, "audit", words, "--format", form]
        done = subprocess.run(argv, cwd=world.root, env=world.sandbox.env, stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, world.locked()) == (code, {"vul": version}), done.stderr
        assert b"Traceback" not in done.stderr and b"Exception ignored" not in done.stderr
    os.close(writer)
