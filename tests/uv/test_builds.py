"""Build code runs only with the user's word."""

from scenarios.uv_project import pyproject
from scenarios.wheels import BACKEND, BUILD_SYSTEM, make_wheel


def built_project(box, mark, manifest):
    box.index.publish("vul@1.0")
    wheel = make_wheel("app", "1.0", ["vul"])
    box.sandbox.write({"pyproject.toml": manifest, "backend.py": BACKEND, wheel.filename: wheel.data})
    box.uv("sync")
    mark.unlink()
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")


def test_a_dynamic_version_needs_no_build(box, safefix, mark):
    built_project(
        box, mark, pyproject("app", ["vul"], BUILD_SYSTEM).replace('version = "1.0"', 'dynamic = ["version"]')
    )
    result = safefix("audit", "--yes")
    assert (box.installed(), mark.exists()) == ({"app": "1.0", "vul": "1.1"}, False), result
    fixed = (box.sandbox.root / "uv.lock").read_bytes()
    box.uv("lock", "--refresh")
    assert (box.sandbox.root / "uv.lock").read_bytes() == fixed


def test_dynamic_dependencies_are_refused_until_allowed(box, safefix, mark):
    built_project(
        box, mark, pyproject("app", [], BUILD_SYSTEM).replace("dependencies = []", 'dynamic = ["dependencies"]')
    )
    refused = safefix("audit", "--yes")
    assert (refused.code, refused.refusals, mark.exists()) == (3, ["runs-project-code"], False), refused
    assert refused.json["refusals"][0]["sources"][0]["line"] == 5
    result = safefix("audit", "--yes", "--allow-build")
    assert (box.installed()["vul"], mark.exists()) == ("1.1", True), result


def test_a_project_that_was_left_out_is_not_built_by_a_fix(box, safefix, mark):
    built_project(box, mark, pyproject("app", ["vul"], BUILD_SYSTEM))
    box.uv("pip", "uninstall", "app", "--python", ".venv")
    assert safefix("audit", "--yes").code == 0
    assert box.installed() == {"vul": "1.1"}
    assert safefix("run", "--yes", "--", "uv", "sync").refusals == ["runs-project-code"]
    assert not mark.exists()
    result = safefix("run", "--yes", "--allow-build", "--", "uv", "sync")
    assert box.installed() == {"app": "1.0", "vul": "1.1"}, result


def test_a_package_without_wheels_stands_in_no_other_fix_s_way(box, safefix, mark):
    box.index.publish("vul@1.0")
    box.index.publish("legacy@1.0", ["vul<1.2"], source_only=True)
    box.sandbox.write({"pyproject.toml": pyproject("app", ["legacy"])})
    box.uv("sync")
    box.uv("cache", "clean")
    mark.unlink()
    box.index.publish("vul@1.1")
    box.index.publish("legacy@1.1", ["vul"], source_only=True)
    box.osv.advise("vul", "<1.1")
    box.osv.advise("legacy", "<1.1")
    result = safefix("audit", "--yes")
    assert (box.installed(), mark.exists()) == ({"legacy": "1.0", "vul": "1.1"}, False), result
    assert "--allow-build" in result.json["plan"]["remaining"][0]["advice"]
    box.uv("lock", "--check")
    result = safefix("audit", "--yes", "--allow-build")
    assert (result.code, box.installed()["legacy"]) == (0, "1.1"), result
    assert result.json["estimate"]["unknown"] == ["legacy@1.1: it is built from source"]
