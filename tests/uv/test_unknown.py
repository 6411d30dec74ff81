"""What safefix does not understand is named, and never reads as clean."""

import os
import shutil

import pytest

from scenarios.uv_project import pyproject


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("uv.lock", "{ registry = ", "{ conda = ", "conda"),
        ("uv.lock", '"vul"\nversion = "1.2"', '"vul"\nversion = "one"', "no valid version"),
        ("uv.lock", "wheels = [", 'bundles = [{ name = "x" }]\nwheels = [', "bundles"),
        ("pyproject.toml", "[project]", '[[tool.uv.index]]\nurl = "x"\nmirror = "y"\n[project]', "index.mirror"),
    ],
)
def test_an_unknown_entry_or_index_setting_is_not_clean(behind, safefix, file, old, new, named):
    behind.uv("sync", "--upgrade")
    edit(behind.sandbox.root / file, old, new)
    result = safefix("audit", "--dry-run")
    assert (result.code, named in result.json["error"]) == (4, True), result


@pytest.mark.parametrize("layout", ["prefix", "dist-packages", "lib64", "egg", "redirect"])
def test_a_layout_that_cannot_be_fixed_is_audited(behind, safefix, layout):
    environment, site = behind.sandbox.root / ".venv", behind.site()
    behind.uv("lock", "--upgrade")
    if layout in ("prefix", "dist-packages"):
        (environment / "pyvenv.cfg").unlink()
        site.rename(site.with_name("dist-packages" if layout != "prefix" and os.name != "nt" else site.name))
    elif layout == "lib64":
        (environment / "lib64").unlink(missing_ok=True)
        other = environment / "lib64" / site.parent.name / site.name
        other.mkdir(parents=True)
        (site / "vul-1.0.dist-info").rename(other / "vul-1.0.dist-info")
    elif layout == "egg":
        (site / "vul-1.0.dist-info/METADATA").rename(site / "vul.egg-info")
        shutil.rmtree(site / "vul-1.0.dist-info")
    else:
        environment.rename(environment.with_name("elsewhere"))
        environment.write_text("elsewhere\n")
    before = behind.sandbox.fingerprint()
    result = safefix("audit", "--yes")
    assert (result.refusals, behind.sandbox.fingerprint()) == (["unsupported-layout"], before), result
    assert [each["version"] for each in result.json["findings"]] == ["1.0"]


def test_an_environment_that_cannot_be_read_is_not_clean(behind, safefix):
    behind.uv("lock", "--upgrade")
    behind.site().rename(behind.site().with_name("modules"))
    result = safefix("audit", "--yes")
    assert (result.code, "site-packages" in result.json["error"]) == (4, True), result


def test_an_environment_with_only_pip_hides_no_advisory(behind, safefix):
    (behind.site() / "vul-1.0.dist-info").rename(behind.site() / "pip-1.0.dist-info")
    assert safefix("audit", "--dry-run").code == 1


def test_every_kind_of_edit_puts_the_lockfile_out_of_step(box, safefix):
    for name in ("a", "b", "c", "d", "e"):
        box.index.publish(f"{name}@1.0", ["e; extra == 'more'"] if name == "a" else [])
    wheel = box.index.publish("f@1.0")
    more = '[project.optional-dependencies]\nOne_X = ["d; python_version >= \'3\'", "app[two]"]\ntwo = []\n'
    more += '[dependency-groups]\ndev = ["b"]\nAll = [{ include-group = "dev" }]\nnew = ["e"]\n'
    more += f'[tool.uv]\nconstraint-dependencies = ["e<2"]\nsources.f = {{ path = "{wheel.filename}" }}\n'
    more += 'sources.lib = { path = "lib" }\ndependency-groups.new = { requires-python = ">=3.99" }\n'
    manifest = pyproject("app", ["a", "c; os_name == 'java'", "f", "lib"], more)
    box.sandbox.write({"pyproject.toml": manifest, "lib/pyproject.toml": pyproject("lib"), wheel.filename: wheel.data})
    box.uv("lock")
    assert safefix("audit").code == 0
    edits = {
        '["a", ': ['["a", "b", ', '["a[more]", ', '["a", "d", '],
        "c; os_name == 'java'": ["c"],
        'constraint-dependencies = ["e<2"]': [""],
        "sources.f": ["sources.a", "# "],
        ">=3.11": [">=3.9"],
    }
    changed = [{"pyproject.toml": manifest.replace(old, new)} for old, own in edits.items() for new in own]
    for files in (*changed, {"pyproject.toml": manifest, "lib/pyproject.toml": pyproject("lib", ["e"])}):
        box.sandbox.write(files)
        result = safefix("audit")
        assert (result.code, "Run 'uv lock'" in result.json["error"]) == (2, True), files
