"""`--overrides`, and what doctor says of overrides."""

import json
import re

import pytest

from tests.upgrades.reports import left, upgrades

WRITTEN = {
    "npm": "overrides: { parent: { vul@1.0.0 || 1.0.2: 1.0.2 } }",
    "pnpm": "parent@1.0.0>vul: 1.0.2",
    "yarn": "resolutions: { **/parent/vul: 1.0.2 }",
    "berry": "resolutions: { parent@npm:1.0.0/vul: 1.0.2 }",
    "bun": "overrides: { parent@1.0.0: { vul: 1.0.2 } }",
    "uv": "override-dependencies = [vul==1.0.2]",
}


@pytest.fixture
def app(app):
    if app.manager == "pip":
        pytest.skip("pip has no overrides")
    return app


def held_by_parent(app, *fixes, affected):
    app.publish("vul@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install({"parent": "^1.0.0"})
    app.publish(*fixes)
    app.advise("vul", affected)


def own_files(app):
    return {path.name: path.read_bytes() for path in app.root.iterdir() if path.is_file()}


def override_rows(app):
    return [each for each in app.safefix("doctor").json["checks"] if each["id"] == "overrides"]


def test_the_narrowest_override_is_written_and_the_manager_keeps_to_it(app):
    held_by_parent(app, "vul@1.0.1", "vul@1.0.2", "vul@1.1.0", "vul@2.0.0", affected="<1.0.1")
    before = own_files(app)
    assert left(app.expect(1, "audit", "--yes")) == {"vul": "held-by-parent"}

    report = app.expect(0, "audit", "--yes", "--overrides", "any")
    assert upgrades(report, "kind", "to") == [("vul", "override", "1.0.2")]
    (edit,) = report["plan"]["edits"]
    assert WRITTEN[app.manager] in " ".join(
        re.sub("['\"]", "", own_files(app)[edit["source"]["file"]].decode()).split()
    )
    assert (app.loaded(), override_rows(app)) == ({"parent@1.0.0", "vul@1.0.2"}, [])
    app.install_frozen()
    assert app.loaded() == {"parent@1.0.0", "vul@1.0.2"}

    app.expect(0, "undo")
    assert (own_files(app), app.loaded()) == (before, {"parent@1.0.0", "vul@1.0.0"})


def test_only_any_crosses_a_major_and_then_to_the_lowest(app):
    held_by_parent(app, "vul@2.0.0", "vul@3.0.0", affected="<2.0.0")
    assert left(app.expect(1, "audit", "--yes", "--overrides", "compatible")) == {"vul": "held-by-parent"}
    report = app.expect(0, "audit", "--yes", "--overrides", "any", "--allow-major", "*")
    assert report["warnings"] == ["A major override can break parent. Tests notice only if they use that package."]
    assert app.loaded() == {"parent@1.0.0", "vul@2.0.0"}


def test_a_permitted_upgrade_comes_before_an_override(app):
    held_by_parent(app, "vul@1.0.1", affected="<1.0.1")
    app.publish("parent@2.0.0", needs={"vul": "^1.0.1"})
    assert upgrades(app.expect(1, "audit", "--overrides", "any"), "kind") == [("vul", "override")]
    report = app.expect(1, "audit", "--overrides", "any", "--allow-major", "par*")
    assert upgrades(report, "kind") == [("parent", "major")]


@pytest.mark.parametrize(
    ("fix", "options", "takes"),
    [
        ("1.0.1", "--bump-pins --overrides compatible", "a pin and an override past parent"),
        ("2.0.0", "--allow-major vul --overrides any", "a major override and a major step"),
    ],
)
def test_a_pin_and_a_parent_that_hold_one_version_give_way_together(app, fix, options, takes):
    app.publish("vul@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install({"parent": "^1.0.0", "vul": "1.0.0"})
    app.publish(f"vul@{fix}")
    app.advise("vul", f"<{fix}")
    assert app.expect(1, "audit")["suggestion"]["command"] == f"safefix audit {options}"
    lines = app.text("audit").splitlines()
    assert f"  high  vul  1.0.0 → {fix}  clears 1, {takes}" in lines
    assert f"  safefix audit {options}" in lines
    app.expect(0, "audit", "--yes", *options.split())
    app.install_frozen()
    assert app.loaded() == {"parent@1.0.0", f"vul@{fix}"}


def test_below_an_alias_an_override_works_or_is_not_written(app):
    if app.manager == "uv":
        pytest.skip("Python has no aliases")
    app.publish("vul@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install({"alias": "npm:parent@^1.0.0"})
    app.publish("vul@1.0.1")
    app.advise("vul", "<1.0.1")
    app.expect(1 if app.manager == "yarn" else 0, "audit", "--yes", "--overrides", "compatible")


def test_an_override_below_an_override(app):
    app.publish("deep@1.0.0", "gone@1.0.0")
    app.publish("vul@1.0.0", needs={"deep": "1.0.0", "gone": "1.0.0"})
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"})
    app.install({"parent": "^1.0.0"})
    app.publish("deep@1.0.1", "gone@1.0.1")
    app.publish("vul@1.0.1", needs={"deep": "1.0.0"})
    for name in ("vul", "deep", "gone"):
        app.advise(name, "<1.0.1")
    assert len(app.expect(0, "audit", "--yes", "--overrides", "compatible")["plan"]["edits"]) == 2
    app.install_frozen()
    assert app.loaded() == {"parent@1.0.0", "vul@1.0.1", "deep@1.0.1"}


def test_a_saved_plan_carries_its_permission(app, tmp_path):
    held_by_parent(app, "vul@2.0.0", affected="<2.0.0")
    app.expect(1, "audit", "--overrides", "any", "--save-plan", str(plan := tmp_path / "plan.json"))
    assert app.safefix("apply", str(plan), "--overrides", "compatible").refusals == ["breaking-change"]
    app.expect(0, "apply", str(plan))
    assert "vul@2.0.0" in app.loaded()


def test_other_copies_and_the_manifests_layout_are_left_alone(npm_app):
    app = npm_app
    app.publish("vul@1.0.0", "vul@2.0.0")
    app.publish("other@1.0.0", needs={"vul": "^2.0.0"})
    app.publish("parent@1.0.0", needs={"vul": "1.0.0", "other": "^1.0.0"})
    app.install({"parent": "1.0.0"}, overrides={"parent": "1.0.0"})
    head = (
        '{\r\n\t"name": "app", "version": "1.0.0",\r\n\t"files": ["a", "b"],\r\n\t"dependencies": {"parent": "1.0.0"},'
    )
    app.sandbox.write({"package.json": f'{head}\r\n\t"overrides": {{"parent": "1.0.0"}}\r\n}}'})
    app.publish("vul@1.0.1")
    app.advise("vul", "<1.0.1")
    app.expect(0, "audit", "--yes", "--overrides", "compatible")
    text = (app.root / "package.json").read_bytes().decode()
    assert text.startswith(f'{head}\r\n\t"overrides": {{\r\n\t\t"parent"')
    assert json.loads(text)["overrides"] == {"parent": {".": "1.0.0", "vul@1.0.0 || 1.0.1": "1.0.1"}}
    app.install_frozen()
    assert {"vul@1.0.1", "vul@2.0.0"} <= app.loaded()


def test_an_override_that_npm_reads_in_its_own_way_is_applied_or_leaves_no_trace(npm_app):
    """npm 10 drops a rule whose key does not also match the new version, and nests the old one."""
    app = npm_app
    held_by_parent(app, "vul@1.0.1", affected="<1.0.1")
    manifest = app.sandbox.read_json("package.json") | {"overrides": {"parent": {"vul@1.0.0": "1.0.1"}}}
    app.sandbox.write({"package.json": manifest})
    before = app.fingerprint()
    if app.safefix("audit", "--yes").code == 5:
        assert app.fingerprint() == before
    else:
        assert "vul@1.0.1" in app.loaded()


def test_a_bundled_copy_gets_no_override(npm_app):
    app = npm_app
    app.publish("vul@1.0.0")
    app.publish("parent@1.0.0", needs={"vul": "1.0.0"}, bundleDependencies=["vul"])
    app.install({"parent": "^1.0.0"})
    app.publish("vul@1.0.1")
    app.advise("vul", "<1.0.1")
    report = app.expect(1, "audit", "--overrides", "any")
    assert (left(report), report["plan"]["edits"], report["suggestion"]) == ({"vul": "bundled"}, [], None)


def test_doctor_names_overrides_that_are_not_needed_or_hold_a_vulnerable_version(app):
    app.publish("idle@1.0.0", "vul@1.0.0", "vul@1.0.1", "needed@1.0.0", "needed@2.0.0", "unused@1.0.0")
    app.publish("parent@1.0.0", needs={"idle": "^1.0.0", "vul": "^1.0.0", "needed": "^1.0.0"})
    forced = {"idle": "1.0.0", "vul": "1.0.0", "needed": "2.0.0", "unused": "1.0.0"}
    if app.manager == "pnpm":
        app.sandbox.write({"pnpm-workspace.yaml": f"nodeLinker: hoisted\noverrides: {json.dumps(forced)}\n"})
    listed = json.dumps([f"{name}=={version}" for name, version in forced.items()])
    own = {name: {"overrides": forced} for name in ("npm", "bun")} | {"pnpm": {}}
    own |= {name: {"resolutions": forced} for name in ("yarn", "berry")}
    app.install({"parent": "^1.0.0"}, **own.get(app.manager, {"more": f"[tool.uv]\noverride-dependencies = {listed}"}))
    app.advise("vul", "<1.0.1")
    rows = {each["subject"]: each for each in override_rows(app)}
    assert {name: row["status"] for name, row in rows.items()} == {"idle": "note", "unused": "note", "vul": "warning"}
    assert "parent accepts idle@1.0.0 anyway" in rows["idle"]["message"]
    assert "matches nothing" in rows["unused"]["message"]
    assert "holds vul@1.0.0 at a vulnerable version" in rows["vul"]["message"]
    assert "vul" in rows["vul"]["source"]["text"]
