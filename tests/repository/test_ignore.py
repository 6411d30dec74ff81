"""`safefix ignore`, and the managers' own lists."""

import codecs
import json
import re
from datetime import date

import pytest

from safefix.model.settings import Ignore
from safefix.settings.ignoring import record_ignore
from safefix.settings.loader import load_settings
from tests.upgrades.conftest import app  # noqa: F401

ID = "GHSA-aaaa-bbbb-cccc"


def test_a_decision_is_recorded_updated_and_shown_with_its_source(repo):
    repo.project(".", "vul")
    (name,) = repo.release_fix("vul")
    recorded = repo.shown("text", "ignore", f"https://advisories.invalid/{name}", "--reason", 'not "reachable"\nhere')
    assert recorded == f"Recorded in safefix.toml:3: {name} is ignored.\n"
    assert f'{name} in vul: not "reachable" here (safefix.toml:3)' in repo.shown("text", "audit")
    assert repo.expect(0, "ignore", name, "--reason", "soon", "--expires", "2999-01-31")["replaced"]
    assert [(each["reason"], each["expires"]) for each in repo.expect(0, "audit")["ignored"]] == [
        ("soon", "2999-01-31")
    ]
    (repo.root / "safefix.toml").unlink()
    repo.expect(0, "ignore", name, "--reason", "elsewhere", "--path", "other>vul")
    repo.expect(1, "audit")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([ID], "--reason"),
        ([ID, "--reason", " "], "--reason is empty"),
        (["left-pad", "--reason", "x"], "not an advisory's id"),
        ([ID, "--reason", "x", "--expires", "01/02/2999"], "--expires: '01/02/2999' is not a date"),
        ([ID, "--reason", "x", "--expires", "2001-01-01"], "has passed"),
        ([ID, "--reason", "x", "--path", "a>>b"], "--path: 'a>>b' is not a dependency path"),
        ([ID, "--reason", "x", "broken"], "safefix.toml:1: not valid TOML"),
    ],
)
def test_bad_input_writes_nothing(repo, words, cause):
    repo.write({"package.json": {"name": "a"}, "broken/package.json": {"name": "b"}, "broken/safefix.toml": "[[x\n"})
    before = repo.fingerprint()
    assert (cause in repo.expect(2, "ignore", *words)["error"], repo.fingerprint()) == (True, before)


OLD = '{ id = "GHSA-old", reason = "é" }'
FILES = [
    ("safefix.toml", ""),
    ("safefix.toml", "# é, and no last line feed\ncooldown = 1"),
    ("safefix.toml", '[[ignore]]  # é\nid = "GHSA-old"\nreason = "r"\n\n# last\n'),
    (
        "safefix.toml",
        '[[ignore]]\nid = "GHSA-old"\nreason = "r"\n[[recorded]]\nkind = "exclude"\nfile = "a"\ntext = "b"\n',
    ),
    ("safefix.toml", f"ignore = [\n  {OLD},  # why\n]\ncooldown = 1\n"),
    ("safefix.toml", "ignore = []\n"),
    ("safefix.toml", f"ignore = {OLD}\n"),
    ("safefix.toml", '[ignore]  # one\nid = "GHSA-old"\n# why\nreason = """\nr\n# s"""\n'),
    ("pyproject.toml", '[[tool.safefix.ignore]]\nid = "GHSA-old"\nreason = "r"\n\n# lint\n[tool.ruff]\nfix = true\n'),
    ("pyproject.toml", '[project]\nname = "a"\n\n[tool.safefix]\ncooldown = 1\n\n# lint\n[tool.ruff]\nfix = true\n'),
    ("pyproject.toml", "[tool]\nsafefix = { cooldown = 1 }\n"),
    ("pyproject.toml", "[tool]\nsafefix.cooldown = 1\n"),
    ("package.json", json.dumps({"name": "é", "safefix": {"cooldown": 1}, "files": []}, indent="\t") + "\n"),
]
SAVED = {
    "plain": str.encode,
    "windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("name", "text"), FILES)
def test_the_rest_of_the_file_is_kept(tmp_path, name, text, saved):
    (file := tmp_path / name).write_bytes(SAVED[saved](text))
    before = load_settings(tmp_path, {})
    for reason, expires in (("first", None), ("second", date(2999, 1, 1)), ('a "b" \\ 日本', None)):
        assert record_ignore(tmp_path, Ignore(ID, reason, ("a", "b"), expires)).file == name
        after = load_settings(tmp_path, {})
        assert [(each.id, each.reason, each.expires) for each in after.ignores] == [
            *((each.id, each.reason, None) for each in before.ignores),
            (ID, reason, expires),
        ]
    assert (after.cooldown, after.recorded) == (before.cooldown, before.recorded)
    written = file.read_bytes().decode("utf-16" if saved == "utf-16" else "utf-8-sig")
    assert "# lint" not in text or "# lint\n[tool.ruff]" in written.replace("\r", "")
    kept = re.compile(r"#[^\r\n]*|\[tool.ruff]|name[^\r\n]*")
    assert kept.findall(written) == kept.findall(text)
    assert written.count("\r\n") == (written.count("\n") if saved == "windows" and "\n" in text else 0)


def test_a_folder_of_projects_has_no_ignores_of_its_own(repo):
    repo.write({"package.json": {"scripts": {}}, "web/package.json": {}, "web/package-lock.json": {}})
    assert repo.expect(2, "ignore", ID, "--reason", "x")["error"].endswith("Name its folder after the id: web")


def test_the_managers_own_lists_are_honoured_and_shown_with_their_source(app):  # noqa: F811
    if app.manager in ("npm", "bun", "pip"):
        pytest.skip(f"{app.manager} has no such list")
    app.publish("a@1.0.0", "b@1.0.0", "c@1.0.0")
    app.install(dict.fromkeys("abc", "^1.0.0"))
    for name, affected in (("a", "<2.0.0"), ("b", ">=1.0.0"), ("c", "<2.0.0")):
        app.advise(name, affected, id=f"GHSA-{name}")
    file, text = {
        "pnpm": ("pnpm-workspace.yaml", "auditConfig:\n  ignoreGhsas:\n    - GHSA-a  # not reachable\n    - GHSA-b\n"),
        "yarn": (
            ".yarnrc.yml",
            "npmAuditExcludePackages: ['b*']\nnpmAuditIgnoreAdvisories:\n  - GHSA-a  # not reachable\n",
        ),
        "uv": ("uv.toml", '[audit]\nignore-until-fixed = ["GHSA-b", "GHSA-c"]\nignore = ["GHSA-a"]  # not reachable\n'),
    }[app.manager.replace("berry", "yarn")]
    app.sandbox.write({file: text + "nodeLinker: node-modules\n" * (app.manager == "berry")})
    report = app.expect(1, "audit")
    assert ([each["package"] for each in report["findings"]], len(report["ignored"])) == (["c"], 2)
    assert f"GHSA-a in a: not reachable ({file}:3)" in app.text("audit")
    if app.manager == "pnpm":
        app.sandbox.write({file: text + "  ignoreCves: [CVE-2020-1]\naudit:\n  ignore: [GHSA-c, GHSA-*]\r"})
        report = app.expect(1, "audit")
        assert [each["package"] for each in report["ignored"]] == ["c"]
        assert "ignores CVE-2020-1, but these advisories come without CVE numbers" in report["warnings"][0]
