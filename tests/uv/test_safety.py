"""After any fault the environment is the verified new one, or the old one byte for byte."""

import os
import re
import shutil
import subprocess
import time

import pytest

from safefix.managers.uv.install import installer
from safefix.model.errors import ApplyError
from safefix.system.disk import occupied_by
from scenarios.sandbox import SAFEFIX
from scenarios.server import Hang, Reply, Reset
from scenarios.uv_project import pyproject
from scenarios.wheels import make_wheel


def is_download(request):
    return request.is_archive and request.method == "GET" and "range" not in request.headers


def test_estimates_match_what_happens(behind, safefix):
    environment = behind.sandbox.root / ".venv"
    before, served = occupied_by([environment]).bytes, len(behind.index.requests)
    estimate = safefix("audit", "--yes").json["estimate"]
    downloads = [request.bytes_served for request in behind.index.requests[served:] if is_download(request)]
    assert (estimate["download_bytes"], estimate["exact"]) == (sum(downloads), True)
    assert estimate["net_bytes"] == pytest.approx(occupied_by([environment]).bytes - before, rel=0.05)
    assert safefix("undo", "--dry-run").json["estimate"]["download_bytes"] == 0


@pytest.mark.parametrize("fault", [Reset(after=1000), Reply(200, make_wheel("vul", "1.1").data)], ids=["cut", "wrong"])
def test_a_failed_download_changes_nothing(behind, safefix, fault):
    before = behind.sandbox.fingerprint()
    behind.index.fault = lambda request: fault if is_download(request) else None
    result = safefix("audit", "--yes")
    assert (result.code, behind.sandbox.fingerprint()) == (5, before), result


def test_a_rollback_restores_shared_folders_scripts_and_compiled_files(box, safefix, monkeypatch):
    box.sandbox.env["UV_LINK_MODE"] = "copy"
    box.index.publish("gone@1.0", script="gone")
    box.index.publish("vul@1.0", ["gone"], script="vul", files={"space/vul.py": "", "single.py": ""})
    box.index.publish("other@1.0", files={"space/other.py": "", "both/x.py": "other = 1\n"})
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul", "other"])})
    box.uv("sync", "--compile-bytecode")
    (box.site() / "vul/mine.txt").write_text("a local file")
    files = {"space/new/x.py": "", "both/x.py": "vul = 1\n", "vul-1.1.data/data/share/vul.txt": "data"}
    box.index.publish("vul@1.1", script="renamed", files=files)
    box.index.publish("vul@1.2", script="renamed", files=dict(list(files.items())[:2]))
    before = box.sandbox.fingerprint()

    def fail(*_):
        assert box.installed().keys() == {"vul", "other"}
        raise ApplyError("at the last moment")

    monkeypatch.setattr(installer.UvInstaller, "install_notes", fail)
    for fixed in ("1.1", "1.2"):
        box.osv.advise("vul", f"<{fixed}")
        result = safefix("audit", "--yes")
        assert (result.json["error"], box.sandbox.fingerprint()) == ("at the last moment", before)


def test_a_killed_fix_of_an_environment_outside_the_project_is_recovered(behind, safefix):
    sandbox, outside = behind.sandbox, behind.sandbox.home / "env"
    shutil.rmtree(sandbox.root / ".venv")
    sandbox.env["UV_PROJECT_ENVIRONMENT"] = str(outside)
    assert "uv venv" in safefix("run", "--yes", "--", "uv", "sync").json["error"]
    behind.uv("sync")
    before, names = sandbox.fingerprint(), sorted(outside.rglob("*"))
    behind.index.fault = lambda request: Hang() if is_download(request) else None
    served = len(behind.index.requests)
    argv = [*SAFEFIX, "audit", "--yes"]
    with subprocess.Popen(argv, cwd=sandbox.root, env=sandbox.env, stdout=subprocess.DEVNULL) as fix:
        while fix.poll() is None and not any(map(is_download, behind.index.requests[served:])):
            time.sleep(0.02)
        fix.kill()
    assert sandbox.fingerprint() != before
    shutil.rmtree(behind.site(outside) / "vul")
    behind.index.fault = None
    assert safefix("undo", "--yes").code == 0
    assert (sandbox.fingerprint(), sorted(outside.rglob("*"))) == (before, names)
    assert safefix("audit", "--yes").code == 0
    assert behind.installed(outside) == {"vul": "1.1"}


def test_verify_finds_damage_and_repairs_just_that(box, safefix):
    names = ("cut", "edited", "lost", "unlisted", "sound")
    for name in names:
        box.index.publish(f"{name}@1.0")
    box.sandbox.write({"pyproject.toml": pyproject("app", names)})
    box.uv("sync")
    before, site = box.sandbox.fingerprint(), box.site()
    assert safefix("verify").code == 0
    # These two are written in place, which spoils the cache's copies too.
    (site / "cut/__init__.py").write_text("")
    (site / "edited/__init__.py").write_text((site / "edited/__init__.py").read_text().upper())
    shutil.rmtree(site / "lost")
    shutil.rmtree(site / "lost-1.0.dist-info")
    (site / "unlisted-1.0.dist-info/RECORD").unlink()
    found = safefix("verify")
    assert (found.code, [each["name"] for each in found.json["damage"]]) == (1, list(names[:4])), found
    repaired = safefix("verify", "--repair", "--yes")
    assert (repaired.code, box.sandbox.fingerprint()) == (0, before), repaired


def test_a_clean_lockfile_over_a_vulnerable_environment_is_not_clean(behind, safefix):
    behind.uv("lock", "--upgrade")
    assert safefix("audit").code == 1
    assert (safefix("audit", "--yes").code, behind.installed()) == (0, {"vul": "1.2"})


def test_an_environment_that_uv_would_replace_is_left_alone(behind, safefix):
    settings = behind.sandbox.root / ".venv/pyvenv.cfg"
    settings.write_text(settings.read_text().replace("version_info = 3.", "version_info = 2."))
    before = behind.sandbox.fingerprint()
    result = safefix("run", "--yes", "--allow-build", "--", "uv", "sync", "--upgrade")
    assert (result.code, behind.sandbox.fingerprint()) == (2, before), result


def test_a_login_goes_to_its_own_index_only(box, safefix):
    box.index.login = "me:s3cret-word"
    del box.sandbox.env["UV_DEFAULT_INDEX"]
    box.sandbox.env |= {"UV_INDEX_OWN_USERNAME": "me", "UV_INDEX_OWN_PASSWORD": "s3cret-word"}
    box.index.publish("vul@1.0")
    index = f'[[tool.uv.index]]\nname = "own"\nurl = "{box.index.simple}"\ndefault = true'
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul"], index)})
    box.uv("sync")
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert (result.json["plan"]["strategy"], result.json["estimate"]["exact"]) == ("minimal", True), result
    assert "s3cret" not in str(result)
    assert not any("authorization" in request.headers for request in box.osv.requests)


def test_an_environment_whose_python_has_changed_is_not_deleted(behind, safefix):
    settings = behind.sandbox.root / ".venv/pyvenv.cfg"
    settings.write_text(re.sub(r"(version_info = \d+\.\d+).*", r"\1.99", settings.read_text()))
    before = behind.sandbox.fingerprint()
    result = safefix("audit", "--yes")
    assert ("uv would delete" in result.json["error"], behind.sandbox.fingerprint()) == (True, before), result


@pytest.mark.skipif(os.name == "nt", reason="links need an administrator")
@pytest.mark.parametrize("way", ["link", "record"])
def test_nothing_outside_the_environment_is_deleted(behind, safefix, way):
    site, own = behind.site(), behind.sandbox.root / "checkout"
    shutil.copytree(site / "vul", own)
    if way == "link":
        shutil.rmtree(site / "vul")
        (site / "vul").symlink_to(own)
    else:
        record = site / "vul-1.0.dist-info/RECORD"
        record.write_text(f"{record.read_text()}{os.path.relpath(own / 'old.py', site)},,\n")
    before = behind.sandbox.fingerprint()
    result = safefix("audit", "--yes")
    assert (result.code, behind.sandbox.fingerprint()) == (2, before), result


def test_a_removal_keeps_to_the_environment(box, safefix):
    box.index.publish("gone@1.0")
    box.index.publish("vul@1.0", ["gone"])
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul"], '[tool.uv.pip]\ntarget = "vendor"')})
    box.uv("sync")
    box.uv("pip", "install", "gone")
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert (box.installed(), (box.sandbox.root / "vendor/gone").is_dir()) == ({"vul": "1.1"}, True), result


def test_a_package_whose_install_was_cut_short_is_repaired(behind, safefix):
    behind.index.publish("other@1.0")
    behind.uv("add", "other")
    record = next(behind.site().glob("vul-*.dist-info/RECORD"))
    rows = [row for row in record.read_text().splitlines(keepends=True) if "INSTALLER" not in row and "../" not in row]
    record.unlink()
    record.write_text("".join(rows))
    assert [each["problem"] for each in safefix("verify").json["damage"]] == ["was not installed to the end"]
    assert safefix("verify", env={"UV_NO_INSTALLER_METADATA": "1"}).code == 0
    assert (safefix("verify", "--repair").code, safefix("verify").code) == (0, 0)


def test_a_fix_keeps_what_a_package_installed_by_hand_needs(box, safefix):
    box.index.publish("helper@1.0")
    box.index.publish("vul@1.0", requires=["helper"])
    box.index.publish("tool@1.0", requires=["helper", "vul==1.0"])
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1"])})
    box.uv("sync")
    box.uv("pip", "install", "--python", ".venv", "tool")
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    result = safefix("audit", "--yes")
    assert box.installed() == {"helper": "1.0", "tool": "1.0", "vul": "1.1"}, result
    assert "tool, which is not in uv.lock, needs vul==1.0 and now has 1.1." in result.json["notes"]


def test_a_file_that_another_package_also_ships_stays(box, safefix):
    for name in ("vul", "Other_Name"):
        box.index.publish(f"{name}@1.0", files={"common/__init__.py": "x = 1\n"})
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul>=1", "other-name"])})
    box.uv("sync")
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    assert (safefix("audit", "--yes").code, safefix("verify").code) == (0, 0)
    assert safefix("why", "Other_Name").code == 0


def test_no_other_environment_passes_for_audited_and_no_report_overwrites_one(behind, safefix):
    result = safefix("audit", env={"VIRTUAL_ENV": str(behind.sandbox.root / "venv")})
    assert result.json["warnings"][0].startswith("The active environment, venv, is neither audited nor fixed")
    assert "overwrite" in safefix("audit", "--output", ".venv/pyvenv.cfg").json["error"]
