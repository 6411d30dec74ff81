"""The OSV service, advisory files, and the names that are kept from the service."""

import json

import pytest

from safefix.ecosystems.osv_service import OsvService
from safefix.ecosystems.python.registry.advisories import PublicAdvisories, PythonAdvisoryFiles
from safefix.managers.uv.commands.program import UvProgram
from safefix.model.errors import AuditError, InputError
from safefix.model.project import Release
from safefix.system.connection import Connection
from safefix.system.http import Client
from scenarios.osv_server import Osv
from scenarios.python_index import Index
from scenarios.server import Reply
from scenarios.uv_project import pyproject

OLD = Release("vul", "1.0")


@pytest.fixture
def osv():
    with Osv(page_size=2) as running:
        yield running


def service(osv):
    return PublicAdvisories(OsvService(Client(Connection(retries=0)), osv.url), lambda _: True)


@pytest.fixture(params=["service", "file"])
def lookup(request, osv, tmp_path):
    def from_file(releases):
        (tmp_path / "osv.json").write_text(json.dumps(osv.records))
        return PythonAdvisoryFiles(tmp_path / "osv.json").lookup(releases)

    return from_file if request.param == "file" else service(osv).lookup


def test_every_batch_and_page_is_read(osv):
    for _ in range(5):
        osv.advise("vul", "<2")
    found = service(osv).lookup([*(Release(f"other-{n}", "1") for n in range(1200)), OLD])
    assert {release: len(own) for release, own in found.items()} == {OLD: 5}


def test_aliases_count_once(osv, lookup):
    osv.advise("vul", "<3", "", id="PYSEC-1", aliases=["CVE-1"])
    osv.advise("vul", "<2", "low", id="GHSA-aaaa-bbbb-cccc", aliases=["CVE-1"])
    osv.advise("vul", "<2", withdrawn="2024-01-01T00:00:00Z")
    found = lookup([OLD, Release("vul", "2.0")])
    assert [[(each.id, each.severity) for each in own] for own in found.values()] == [
        [("GHSA-aaaa-bbbb-cccc", "low")]
    ] * 2
    assert found[OLD][0].is_called("pysec-1")


@pytest.mark.parametrize(
    ("kind", "vector", "expected"),
    [
        ("CVSS_V3", "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", ("critical", 9.8)),
        ("CVSS_V4", "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N", ("high", 8.7)),
        ("CVSS_V3", "nonsense", ("unknown", None)),
    ],
)
def test_a_vector_gives_a_severity(osv, lookup, kind, vector, expected):
    osv.advise("vul", "<2", "")["severity"] = [{"type": kind, "score": vector}]
    (advisory,) = lookup([OLD])[OLD]
    assert (advisory.severity, advisory.score) == expected


def test_versions_and_names_compare_as_python_has_them(osv, lookup):
    osv.advise("My_Lib", ">=1.9,<=1.10")
    versions = ("1.8", "1.9.0", "1.10rc1", "1.10+cpu", "1.10.1")
    assert [each.version for each in lookup([Release("my-lib", version) for version in versions])] == list(
        versions[1:4]
    )


@pytest.mark.parametrize("reply", [Reply(500), Reply.html(), Reply(), Reply.json({}), Reply.json({"results": []})])
def test_a_bad_answer_is_never_clean(osv, reply):
    osv.fault = lambda _: reply
    with pytest.raises(AuditError, match="--advisories"):
        service(osv).lookup([OLD])


def test_a_file_for_npm_alone_is_not_taken_for_clean(tmp_path):
    (tmp_path / "bulk.json").write_text(json.dumps({"vul": [{"vulnerable_versions": "*"}]}))
    with pytest.raises(InputError, match="need OSV records"):
        PythonAdvisoryFiles(tmp_path)


def test_private_names_are_kept_from_the_service(box, safefix, monkeypatch):
    with Index() as private:
        box.index.publish("open@1.0")
        private.publish("secret@1.0")
        more = f'[[tool.uv.index]]\nname = "own"\nurl = "{private.simple}"\nexplicit = true\n'
        box.sandbox.write(
            {
                "pyproject.toml": pyproject(
                    "app", ["open", "secret"], more + '[tool.uv.sources]\nsecret = {index = "own"}'
                )
            }
        )
        box.uv("lock")
    del box.sandbox.env["SAFEFIX_OSV_PRIVATE"]
    nothing = safefix("audit")
    assert (nothing.code, box.osv.asked) == (4, set()), nothing
    monkeypatch.setattr(UvProgram, "default_index", box.index.simple)
    partly = safefix("audit")
    assert box.osv.asked == {"open"}
    assert "secret" in partly.json["warnings"][0]
    assert safefix("audit", "--osv-private").json["warnings"] == []
    assert box.osv.asked == {"open", "secret"}


def test_a_project_cannot_send_the_users_audit_elsewhere(behind, safefix):
    with Osv() as other:
        behind.sandbox.write({"safefix.toml": f'osv-url = "{other.url}"'})
        url = behind.sandbox.env.pop("SAFEFIX_OSV_URL")
        behind.sandbox.write({"../home/.hermes/config.yaml": f"safefix:\n  osv-url: {url}\n"})
        result = safefix("audit")
        assert (result.code, other.requests) == (1, []), result
