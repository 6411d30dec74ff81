"""What only Windows gets wrong: its search for programs, cmd.exe, and long paths."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or Wine through .ci/wine")

DEEP = "/".join(["a-folder-with-a-long-name"] * 11) + "/file.js"


def test_a_range_keeps_its_caret_and_no_program_is_taken_from_the_project(registry, sandbox):
    registry.publish("lib@1.0.0")
    registry.publish("lib@1.2.0")
    sandbox.write({"package.json": {"name": "app"}})
    sandbox.install()
    marker = sandbox.temp / "decoy-ran"
    sandbox.write({f"{name}.cmd": f'@echo %0>> "{marker}"\r\n' for name in ("npm", "node", "git", "true")})
    result = sandbox.safefix("run", "--yes", "--", "npm", "install", "lib@^1.0.0")
    assert not marker.exists(), marker.read_text()
    assert (result.code, result.json["status"]) == (0, "applied"), str(result)
    assert sandbox.version_at("node_modules/lib") == "1.2.0"


def test_a_package_with_a_path_beyond_260_characters(registry, sandbox):
    registry.publish("vul@1.0.0", files={DEEP: "old"})
    sandbox.write({"package.json": {"dependencies": {"vul": "^1.0.0"}, "allowScripts": {"vul": True}}})
    sandbox.install()
    registry.publish("vul@1.0.1", files={DEEP: "new"}, scripts={"postinstall": "exit 7"})
    registry.advise("vul", "<1.0.1")
    file = sandbox.root / "node_modules/vul" / DEEP
    before = sandbox.fingerprint()

    result = sandbox.safefix("audit", "--yes")
    assert (result.code, result.json["error"].partition(":")[0]) == (5, "an install script failed"), str(result)
    assert sandbox.fingerprint() == before

    result = sandbox.safefix("audit", "--yes", "--ignore-scripts")
    assert (result.code, result.json["warnings"], file.read_text()) == (0, [], "new"), str(result)
