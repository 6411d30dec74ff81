"""Install scripts and patches."""


def script(code):
    return {"scripts": {"postinstall": "node setup.js"}, "files": {"setup.js": f"const fs = require('fs'); {code}"}}


COUNTS_RUNS = script("fs.appendFileSync(`../../${process.env.npm_package_name}.ran`, 'x')")
ALLOWED = {"vul": True, "other": True}


def test_scripts_run_for_changed_packages_alone_and_only_where_allowed(world):
    for name in ("vul", "other", "denied"):
        world.publish(f"{name}@1.0.0", **COUNTS_RUNS)
    world.write(
        {
            "web/package.json": {
                "name": "web",
                "scripts": {"prepare": "node -e \"require('fs').writeFileSync('../web.ran', '')\""},
            }
        }
    )
    world.install(
        dict.fromkeys(("vul", "other", "denied"), "^1.0.0"),
        "--ignore-scripts",
        allowScripts=ALLOWED,
        workspaces=["web"],
    )
    (world.root / "web.ran").unlink(missing_ok=True)
    world.release_fix("vul", **COUNTS_RUNS)
    world.release_fix("denied", **COUNTS_RUNS)
    report = world.fix()
    assert {file.name: file.read_text() for file in world.root.glob("*.ran")} == {"vul.ran": "x"}
    assert report["estimate"]["unknown"] == ["vul@1.0.1: what its install script downloads or builds"]
    assert "outside the project" in report["notes"][0]
    assert "npm rebuild denied" in report["notes"][1]

    world.release_fix("other", **COUNTS_RUNS)
    assert world.fix(env={"npm_config_ignore_scripts": "true"})["estimate"]["exact"]
    assert not (world.root / "other.ran").exists()


def test_a_failing_script_is_rolled_back_with_what_it_wrote_through_links(world):
    world.publish("nested@1.0.0")
    world.publish("nested@2.0.0")
    world.publish("vul@1.0.0", dependencies={"nested": "1.0.0"})
    world.install({"vul": "^1.0.0", "nested": "2.0.0"}, allowScripts=ALLOWED)
    vandal = script("fs.appendFileSync('node_modules/nested/index.js', 'changed'); process.exit(1)")
    world.release_fix(dependencies={"nested": "1.0.0"}, **vandal)
    before = world.fingerprint()
    report = world.fix(exits=5)
    assert (report["status"], world.fingerprint()) == ("rolled-back", before)
    assert "install script failed" in report["error"]


def test_a_patched_package_is_held_back_and_its_patch_is_not_damage(world):
    world.publish("other@1.0.0")
    world.publish("vul@1.0.0")
    world.publish("built@1.0.0", **script("fs.writeFileSync('index.js', 'rebuilt')"))
    world.install(dict.fromkeys(("vul", "other", "built"), "^1.0.0"), allowScripts={"built": True})
    world.release_fix("vul")
    world.release_fix("other")
    patch = "--- a/node_modules/vul/index.js\n+++ b/node_modules/vul/index.js\n"
    world.write({"patches/vul+1.0.0.patch": patch, "node_modules/vul/index.js": "patched"})
    assert "loses-patch" in world.refused("run", "--yes", "--", "npm", "update", "--prefer-online")
    left = world.left("--strategy", "native")
    assert (left["reason"], left["source"]["file"]) == ("patched", "patches/vul+1.0.0.patch")
    assert world.version_at("node_modules/other") == "1.0.1"
    assert (world.root / "node_modules/vul/index.js").read_text() == "patched"
    assert world.expect(0, "verify")["damage"] == []
