"""Which registry is asked about a package, and with which token."""

import json
import os

import pytest

from scenarios.pnpm import Pnpm, version
from scenarios.server import Reply

LOCKFILE = """\
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      vul: {specifier: '%(spec)s', version: '%(source)s'}
packages:
  'vul@%(source)s': {resolution: {integrity: sha512-AAAA}}
snapshots:
  'vul@%(source)s': {}
"""
BUILD = {"postinstall": "node -e \"require('fs').writeFileSync('built', '')\""}


@pytest.fixture
def audit(sandbox):
    """Audits a lockfile beside a pnpm of some version, which is never started."""
    Pnpm(sandbox)

    def run(pnpm, files, *, source="1.0.0", env=None):
        folder = sandbox.home / "pnpm-package"
        folder.mkdir(exist_ok=True)
        (folder / "package.json").write_text(json.dumps({"name": "pnpm", "version": pnpm}))
        (folder / ("pnpm.cmd" if os.name == "nt" else "pnpm")).touch(0o755)
        lockfile = LOCKFILE % {"spec": source, "source": source}
        sandbox.write({"package.json": {"dependencies": {"vul": source}}, "pnpm-lock.yaml": lockfile, **files})
        return sandbox.safefix("audit", env={"PATH": str(folder), **(env or {})})

    return run


def tokens(registry):
    return {request.headers.get("authorization") for request in registry.requests}


def test_packages_of_named_and_scoped_registries_are_fixed(since, registry, other, sandbox, pnpm, locked):
    since(11, 23)
    for spec in ("vul@1.0.0", "pinned@1.0.0", "listed@1.0.0", "@acme/deep@1.0.0"):
        other.publish(spec)
    registry.publish("top@1.0.0", dependencies={"@acme/deep": "^1.0.0"})
    sandbox.user_npmrc.write_text(other.token_line())
    ranges = {"vul": "work:^1.0.0", "alias": "work:pinned@1.0.0", "listed": "catalog:", "top": "^1.0.0"}
    settings = f"registries:\n  {other.url}: {{prefix: work, scopes: ['@acme']}}\ncatalog:\n  listed: work:^1.0.0\n"
    sandbox.write(
        {
            "package.json": {"dependencies": ranges},
            "pnpm-workspace.yaml": settings
            + f"allowBuilds: {{'{'vul@work:1.0.1' if version() >= (12,) else 'vul'}': true}}",
        }
    )
    pnpm.install()
    for name in ("vul", "pinned", "listed", "@acme/deep"):
        for number in ("1.0.1", "1.1.0"):
            other.publish(f"{name}@{number}", **({"scripts": BUILD} if name == "vul" else {}))
        (registry if name == "listed" else other).advise(name, "<1.0.1")
    fixed = sandbox.safefix("audit", "--yes", "--bump-pins", "--strategy", "minimal")
    assert (fixed.code, fixed.json["status"]) == (0, "applied"), fixed
    assert locked() == {"top@1.0.0", *(f"{name}@work:1.0.1" for name in ("vul", "pinned", "listed", "@acme/deep"))}
    assert sandbox.read_json("package.json")["dependencies"] == {**ranges, "alias": "work:pinned@1.0.1"}
    assert (sandbox.root / "node_modules/vul/built").exists()
    assert not [request.path for request in registry.requests if not request.is_audit and "top" not in request.path]
    assert tokens(registry) == {None}


def test_one_name_from_two_registries_is_fixed_in_each(since, registry, other, sandbox, pnpm, locked):
    since(11, 23)
    for each in (registry, other):
        each.publish("vul@1.0.0", files={"from": each.url})
    sandbox.user_npmrc.write_text(other.token_line())
    ranges = {"vul": "work:^1.0.0", "public": "npm:vul@^1.0.0"}
    sandbox.write({"package.json": {"dependencies": ranges}})
    sandbox.write({"pnpm-workspace.yaml": f"registries:\n  {other.url}: {{prefix: work}}\n"})
    pnpm.install()
    for each in (registry, other):
        each.publish("vul@1.0.1", files={"from": each.url})
    registry.advise("vul", "<1.0.1")
    fixed = sandbox.safefix("audit", "--yes")
    assert (fixed.code, locked()) == (0, {"vul@1.0.1", "vul@work:1.0.1"}), fixed
    assert [(sandbox.root / "node_modules" / name / "from").read_text() for name in ranges] == [other.url, registry.url]


def test_the_default_registry_can_be_declared_by_its_address(audit, registry, other, sandbox):
    del sandbox.env["pnpm_config_registry"]
    sandbox.user_npmrc.write_text(f"registry={registry.url}\n{other.token_line()}")
    other.advise("vul", "<1.0.1")
    result = audit("12.30.1", {"pnpm-workspace.yaml": f"registries: {{'{other.url}': {{scopes: ['@']}}}}"})
    assert [finding["package"] for finding in result.json["findings"]] == ["vul"], result
    assert not registry.requests


def test_a_routed_scope_is_named_only_to_its_own_registry(audit, registry, other, sandbox):
    sandbox.user_npmrc.write_text(other.token_line())
    other.advise("@acme/vul", "<1.0.1")
    files = {
        "package.json": {"dependencies": {"@acme/vul": "1.0.0"}},
        "pnpm-lock.yaml": (LOCKFILE % {"spec": "1.0.0", "source": "1.0.0"})
        .replace("vul:", "'vul':")
        .replace("'vul", "'@acme/vul"),
        "pnpm-workspace.yaml": f"registries: {{'{other.url}': {{scopes: ['@acme']}}}}",
    }
    result = audit("12.30.1", files)
    assert [finding["package"] for finding in result.json["findings"]] == ["@acme/vul"], result
    assert f"{other.url.rstrip('/')} for @acme" in result.json["notes"][0]
    assert not registry.requests


@pytest.mark.parametrize(("status", "code"), [(405, 0), (401, 4)])
def test_a_named_registry_that_gives_no_audit_is_named(status, code, audit, other, sandbox):
    sandbox.user_npmrc.write_text(other.token_line())
    other.audit_reply = Reply(status)
    result = audit("12.30.1", {"pnpm-workspace.yaml": f"namedRegistries: {{work: '{other.url}'}}"}, source="work:1.0.0")
    assert result.code == code and other.url.rstrip("/") in result.stdout, result


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        ("work:1.0.0", "", "which no setting declares"),
        ("future:one", "", "vul@future:one"),
        ("1.0.0", "registries: {'http://a.invalid/': {packages: [vul]}}", "registries[http://a.invalid].packages"),
        ("1.0.0", "registries: [a]", "does not understand registries"),
        ("1.0.0", "registryMirrors: {a: b}", "registryMirrors"),
        ("1.0.0", "registries: {'http://${HOME}/': {scopes: ['@']}}", "expands no variable"),
        ("1.0.0", "include: {plugin: [registries]}", "include leaves the registries"),
    ],
)
def test_what_is_not_understood_is_named_and_not_clean(source, settings, words, audit):
    result = audit("12.30.1", {"pnpm-workspace.yaml": settings}, source=source)
    assert result.code and result.json["status"] != "clean" and words in result.stdout, result


@pytest.mark.parametrize(
    ("pnpm", "sent"), [("10.19.0", "Bearer mine"), ("10.34.2", None), ("11.5.3", None), ("12.30.1", None)]
)
def test_a_projects_variable_is_expanded_only_where_pnpm_expands_it(pnpm, sent, audit, registry):
    files = {".npmrc": f"{registry.url.removeprefix('http:')}:_authToken=${{SECRET}}"}
    result = audit(pnpm, files, env={"SECRET": "mine"})
    assert tokens(registry) == {sent}
    assert ("_authToken is not used" in result.stdout) == (sent is None)


def test_a_project_chooses_neither_a_token_helper_nor_the_users_file(audit, registry, sandbox):
    host = registry.url.removeprefix("http:")
    files = {".npmrc": "userconfig=sub.rc", "sub.rc": f"{host}:_authToken=${{SECRET}}"}
    for pnpm in ("10.34.10", "12.30.1"):
        audit(pnpm, {**files, "pnpm-workspace.yaml": "npmrcAuthFile: sub.rc"}, env={"SECRET": "mine"})
    assert tokens(registry) == {None}
    result = audit("12.30.1", {".npmrc": f"{host}:tokenHelper={sandbox.root / 'helper'}"})
    assert result.code == 2 and "tokenHelper is never run" in result.stdout


@pytest.mark.parametrize("way", ["tokenHelper", "_auth", "npmrcAuthFile"])
def test_a_token_reaches_the_registry_as_it_does_from_pnpm(way, since, other, sandbox, pnpm):
    env, file = sandbox.env, sandbox.home / "credentials"
    env |= dict.fromkeys(("npm_config_registry", "pnpm_config_registry"), other.url)
    if way == "tokenHelper":
        if os.name == "nt":
            pytest.skip("the helper is a shell script")
        file.write_text(f"#!/bin/sh\necho {'Bearer ' if version() < (11,) else ''}{other.token}\n")
        file.chmod(0o755)
        sandbox.user_npmrc.write_text(f"{other.url.removeprefix('http:')}:tokenHelper={file}")
    elif way == "_auth":
        since(11, 10)
        del env["pnpm_config_registry"]
        sandbox.user_npmrc.write_text(f"registry={env['npm_config_registry']}elsewhere/")
        env["pnpm_config__auth"] = json.dumps({other.url: {"@": {"authToken": other.token}}})
    else:
        since(11)
        file.write_text(other.token_line().replace(other.token, "${SECRET}"))
        env |= {"pnpm_config_npmrc_auth_file": "../home/credentials", "SECRET": other.token}
    other.publish("vul@1.0.0")
    sandbox.write({"package.json": {"dependencies": {"vul": "^1.0.0"}}})
    pnpm.install("--lockfile-only")
    other.publish("vul@1.0.1")
    other.advise("vul", "<1.0.1")
    fixed = sandbox.safefix("audit", "--yes", "--strategy", "native")
    assert (fixed.code, tokens(other)) == (0, {f"Bearer {other.token}"}), fixed
    assert other.token not in str(fixed)
