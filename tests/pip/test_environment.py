"""Which environment is the project's, what is audited in it, and what a fix installs there."""

import sys

import pytest

from tests.hosts.fixtures import reason_for
from tests.node.world import reasons


def test_only_the_installed_file_is_fixed_and_installed(world):
    world.publish("tensor@1.0")
    world.write({"requirements.txt": "vul==1.0\n", "requirements-gpu.txt": "tensor==1.0\n"})
    world.install()
    world.publish_fix()
    world.publish_fix("tensor")
    report = world.fix()
    assert (report["projects"][0]["left_out"], world.installed()) == (["requirements-gpu.txt"], {"vul": "1.1"})
    assert [each["package"] for each in report["out_of_scope"]] == ["tensor"]
    world.fix("--include-uninstalled")
    assert (world.text("requirements-gpu.txt"), world.installed()) == ("tensor==1.1\n", {"vul": "1.1"})


@pytest.mark.slow
def test_the_guard_stops_a_file_that_includes_an_excluded_one(world, monkeypatch):
    world.write({"requirements.txt": "vul==1.0\n", "requirements-gpu.txt": "tensor==1.0\n"})
    world.write({"requirements-all.txt": "-r requirements.txt\n-r requirements-gpu.txt\n"})
    world.write({"safefix.toml": 'exclude = ["requirements-gpu.txt"]\n'})
    world.install()
    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)
    reason = reason_for("python -m pip install -r requirements-all.txt", world.root)
    assert ("requirements-gpu.txt" in reason, "pip install -r requirements.txt" in reason) == (True, True), reason
    assert not reason_for("pip install -r requirements-gpu.txt", world.root)


@pytest.mark.slow
def test_an_unpinned_line_is_audited_from_the_environment(world):
    world.publish("parent@1.0", ["vul"])
    world.write({"requirements.txt": "parent\n"})
    world.install()
    world.publish_fix()
    report = world.fix(exits=1)
    assert (report["findings"][0]["dependency_path"][-2:], report["not_audited"]) == (["parent", "vul"], [])
    assert "vul==1.1" in report["plan"]["remaining"][0]["advice"]
    world.write({"requirements.txt": "parent\nvul==1.1\n"})
    world.fix()
    assert world.installed() == {"parent": "1.0", "vul": "1.1"}


@pytest.mark.slow
def test_a_package_outside_the_files_keeps_its_range(world):
    world.publish("stranger@1.0", ["vul<1.1"])
    world.write({"requirements.txt": "vul==1.0\n"})
    world.install()
    world.project.pip("install", "stranger")
    world.publish_fix()
    assert reasons(world.fix(exits=1)) == {"vul": "held-by-parent"}


@pytest.mark.slow
def test_what_a_package_outside_the_files_needs_is_fixed_where_it_allows_that(world):
    world.publish("stranger@1.0", ["vul<2"])
    world.write({"requirements.txt": "-c constraints.txt\nvul\n", "constraints.txt": "vul==1.0\n"})
    world.install()
    world.project.pip("install", "stranger")
    world.publish_fix()
    world.fix()
    assert world.installed() == {"stranger": "1.0", "vul": "1.1"}

    world.publish("vul@2.0")
    world.advise("vul", "<2")
    world.advise("stranger", "<9")
    report = world.fix("--allow-major", "vul", exits=1)
    assert (reasons(report)["vul"], report["suggestion"]) == ("held-by-parent", None)


@pytest.mark.slow
def test_an_active_environment_elsewhere_is_fixed_if_it_has_the_pins_and_otherwise_named(world):
    world.write({"requirements.txt": "vul==1.0\n"})
    world.project.make_environment("../shared")
    world.project.install("requirements.txt", environment="../shared")
    world.publish_fix()
    active = {"VIRTUAL_ENV": str(world.root / "../shared")}
    world.write({"requirements.txt": "vul==1.1\n"})
    assert "The active environment" in str(world.expect(0, "audit", "--yes", env=active)["warnings"])
    world.write({"requirements.txt": "vul==1.0\n"})
    world.expect(0, "run", "--yes", "--", "pip-audit", "--fix", "-r", "requirements.txt", env=active)
    assert world.installed("../shared") == {"vul": "1.1"}


def test_with_no_environment_of_its_own_no_python_is_touched(world):
    world.write({"requirements.txt": "vul==1.0\n"})
    world.publish_fix()
    report = world.expect(0, "audit", "--yes", env={"VIRTUAL_ENV": sys.prefix})
    assert (report["projects"][0]["installed"], world.text()) == (False, "vul==1.1\n")
    assert not any(
        each.is_archive and each.headers["user-agent"].startswith("pip") for each in world.project.index.requests
    )
    assert (
        "python -m venv" in world.expect(2, "run", "--yes", "--", "pip", "install", "-r", "requirements.txt")["error"]
    )


@pytest.mark.slow
def test_an_environments_own_pip_leaves_nothing_behind(world):
    world.write({"requirements.txt": "vul==1.0\n"})
    assert world.sandbox.run(sys.executable, "-m", "venv", ".venv").code == 0
    world.project.install("requirements.txt")
    for file in world.project.site().glob("pip/**/*.pyc"):
        file.unlink()
    world.publish_fix(files={"vul-1.1.data/spoiled/file": 1})
    before = world.sandbox.fingerprint()
    assert (world.fix(exits=5)["status"], world.sandbox.fingerprint()) == ("rolled-back", before)


@pytest.mark.slow
def test_the_projects_own_rules_on_pip_audit_hold(world, monkeypatch):
    world.write({"requirements.txt": "vul==1.0\n", "CONTRIBUTING.md": "Never run `pip-audit --fix`.\n"})
    world.install()
    world.publish_fix()
    assert world.sandbox.safefix("run", "--yes", "--", "pip-audit", "--fix").refusals == ["fix-forbidden"]
    for name, value in world.sandbox.env.items():
        monkeypatch.setenv(name, value)
    assert all(
        "CONTRIBUTING.md" in reason_for(line, world.root) for line in ("pip-audit --fix", "python -m pip_audit --fix")
    )
    assert not reason_for("pip install -r requirements.txt; pip install other; pip list; pip-audit", world.root)


@pytest.mark.parametrize(
    ("file", "text", "named", "command"),
    [
        ("poetry.lock", "", "Poetry", "poetry update"),
        ("pyproject.toml", "[tool.poetry]\n", "Poetry", "poetry update"),
        ("Pipfile", "", "Pipenv", "pipenv update"),
        ("deno.json", "{}", "Deno", "deno audit"),
    ],
)
def test_another_managers_project_is_named_with_what_to_do(world, file, text, named, command):
    world.write({file: text})
    error = world.expect(2, "audit")["error"]
    assert (f"a {named} project" in error, command in error) == (True, True)
    assert world.sandbox.safefix("audit", "--format=text", env={"COLUMNS": "999"}).stdout.count(command) == 1


def test_what_poetry_exported_is_audited_only_when_asked(world):
    world.write({"poetry.lock": "", "requirements.txt": "vul==1.0\n"})
    world.publish_fix()
    assert "--manager pip" in world.expect(2, "audit", "--yes")["error"]
    assert len(world.expect(1, "audit", "--manager", "pip", "--dry-run")["findings"]) == 1
