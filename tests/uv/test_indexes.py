"""Logins, connections, and packages that an index withholds."""

import shutil
import ssl
import subprocess
from datetime import UTC, datetime

import pytest

from safefix.managers.uv.settings.access import anonymous_connection, index_connection
from safefix.managers.uv.settings.config import Config, Index
from safefix.model.errors import InputError
from scenarios.server import Reply
from scenarios.uv_project import pyproject

NO_FILES = Reply.json({"meta": {"api-version": "1.1"}, "files": []}, content_type="application/vnd.pypi.simple.v1+json")


def left(result):
    return {each["package"]: each["reason"] for each in result.json["plan"]["remaining"]}


def all_but_vul(lockfile):
    return [entry for entry in lockfile.split("[[package]]\n") if not entry.startswith('name = "vul"')]


def two_behind(box, more=""):
    box.index.publish("dep@1.0")
    box.index.publish("vul@1.0")
    box.index.publish("gone@1.0", ["dep"])
    box.sandbox.write({"pyproject.toml": pyproject("app", ["vul", "gone"], more)})
    box.uv("sync")
    for name in ("vul", "gone"):
        box.osv.advise(name, "<1.1")
    box.index.publish("vul@1.1")


@pytest.mark.parametrize(
    ("reply", "strategy"),
    [
        (Reply(404), "minimal"),
        (Reply(451), "native"),
        (NO_FILES, "minimal"),
        (Reply(200, b"<h1>Links for gone</h1>", {"Content-Type": "text/html"}), "auto"),
    ],
    ids=["404", "451", "no-files", "no-links"],
)
def test_a_withheld_page_stops_no_other_fix(box, safefix, reply, strategy):
    two_behind(box)
    before = (box.sandbox.root / "uv.lock").read_text()
    box.index.fault = lambda request: reply if request.path == "/simple/gone/" else None
    result = safefix("audit", "--yes", "--strategy", strategy)
    assert (box.installed()["vul"], left(result)) == ("1.1", {"gone": "unavailable"}), result
    after = (box.sandbox.root / "uv.lock").read_text()
    assert all_but_vul(after) == all_but_vul(before)
    box.uv("lock", "--check")


def test_a_withheld_package_keeps_each_of_its_versions(box, safefix):
    box.index.publish("vul@1.0")
    box.index.publish("dep@1.0")
    box.index.publish("gone@1.0", ["dep; extra == 'more'"])
    box.index.publish("gone@2.0", ["dep; extra == 'more'"], python=">=3.12")
    box.sandbox.write({"pyproject.toml": pyproject("app", ["gone[more]", "vul"])})
    box.uv("sync")
    before = (box.sandbox.root / "uv.lock").read_text()
    box.index.publish("vul@1.1")
    box.osv.advise("vul", "<1.1")
    box.index.fault = lambda request: Reply(404) if request.path == "/simple/gone/" else None
    result = safefix("audit", "--yes")
    assert (result.code, box.installed()["vul"]) == (0, "1.1"), result
    assert all_but_vul((box.sandbox.root / "uv.lock").read_text()) == all_but_vul(before)


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_withheld_wheel_gives_way_to_the_next_safe_version(box, safefix, has_metadata):
    box.index.metadata = has_metadata
    two_behind(box)
    box.uv("cache", "clean")
    for spec in ("vul@1.2", "vul@1.3", "gone@1.1"):
        box.index.publish(spec)
    withheld = ("/files/vul-1.1-py3-none-any.whl", *(f"/files/gone-1.{n}-py3-none-any.whl" for n in (0, 1)))
    box.index.fault = lambda request: Reply(403) if request.path in withheld else None
    result = safefix("audit", "--yes")
    assert (box.installed(), left(result)) == ({"vul": "1.2", "gone": "1.0", "dep": "1.0"}, {"gone": "unavailable"}), (
        result
    )
    assert "HTTP 403" in result.json["plan"]["remaining"][0]["advice"]


@pytest.mark.parametrize("path", ["/simple/new/", "/files/new-1.0-py3-none-any.whl"])
def test_a_fix_that_needs_a_withheld_package_is_left(box, safefix, path):
    two_behind(box)
    box.index.publish("new@1.0")
    box.index.publish("gone@1.1", ["new"])
    box.index.fault = lambda request: Reply(451) if request.path == path else None
    result = safefix("audit", "--yes")
    assert (box.installed()["vul"], left(result)) == ("1.1", {"gone": "unavailable"}), result


def test_a_sign_in_page_is_not_an_empty_listing(behind, safefix):
    behind.index.fault = lambda _: Reply.html()
    assert safefix("audit", "--yes").code == 4


def test_a_stored_login_is_used(behind, safefix):
    behind.index.login = "me:s3cret-word"
    assert "uv auth login" in safefix("audit", "--strategy", "minimal").json["error"]
    behind.uv("auth", "login", behind.index.simple, "--username", "me", "--password", "s3cret-word")
    result = safefix("audit", "--yes")
    assert (behind.installed(), result.json["estimate"]["exact"]) == ({"vul": "1.1"}, True), result
    assert "s3cret" not in str(result)
    assert not any("authorization" in request.headers for request in behind.osv.requests)


def test_a_stored_login_keeps_to_its_service(tmp_path):
    store = '[[credential]]\nservice = "https://host.invalid/team"\nscheme = "bearer"\ntoken = "t"\n'
    (tmp_path / "credentials.toml").write_text(store)
    indexes = [Index(f"https://host.invalid/{name}/simple") for name in ("team", "team2")]
    access = index_connection(Config(tmp_path, {"HOME": str(tmp_path)}), indexes, lambda: tmp_path).access
    addresses = [
        "https://host.invalid/team/simple/a/",
        "https://host.invalid/team2/simple/a/",
        "http://host.invalid/team/",
    ]
    assert [access(each).authorization for each in addresses] == ["Bearer t", None, None]


def test_an_insecure_host_is_not_checked(box, safefix):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    pem = str(box.sandbox.home / "own.pem")
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run(["openssl", *words.split(), "-keyout", f"{pem}.key", "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, f"{pem}.key")
    box.index.use_tls(context)
    box.sandbox.env["UV_DEFAULT_INDEX"] = box.index.simple
    two_behind(box, f'[tool.uv]\nallow-insecure-host = ["{box.index.url[:-1]}"]')
    result = safefix("audit", "--yes", "--strategy", "minimal")
    assert (box.installed()["vul"], result.json["estimate"]["exact"]) == ("1.1", True), result


def test_timeouts_and_retries_are_uv_s(tmp_path):
    def connection(**environ):
        return anonymous_connection(Config(tmp_path, {"UV_NO_CONFIG": "1", **environ}))

    own = connection(UV_HTTP_TIMEOUT="400", HTTP_TIMEOUT="5", UV_HTTP_RETRIES="12")
    assert (own.timeout_seconds, own.retries, connection(HTTP_TIMEOUT="5").timeout_seconds) == (400, 12, 5)
    with pytest.raises(InputError, match="UV_HTTP_TIMEOUT"):
        connection(UV_HTTP_TIMEOUT="5s")


@pytest.mark.parametrize(
    ("general", "own", "expected"),
    [("false", '"2021-01-01"', {"gone": "too-young"}), ('"2021-01-01"', "false", {})],
)
def test_an_index_s_own_cutoff_comes_first(box, safefix, general, own, expected):
    del box.sandbox.env["UV_DEFAULT_INDEX"]
    index = f'[[tool.uv.index]]\nurl = "{box.index.simple}"\ndefault = true\nexclude-newer = {own}'
    two_behind(box, index if general == "false" else f"[tool.uv]\nexclude-newer = {general}\n{index}")
    box.index.publish("gone@1.1", published=datetime(2022, 1, 1, tzinfo=UTC))
    result = safefix("audit", "--yes")
    assert (box.installed()["vul"], left(result)) == ("1.1", expected), result


@pytest.mark.parametrize("strategy", ["minimal", "native"])
def test_a_token_in_the_index_s_path_is_not_printed(behind, safefix, strategy):
    lockfile, address = behind.sandbox.root / "uv.lock", f"{behind.index.url}s3cret/simple"
    lockfile.write_text(lockfile.read_text().replace(behind.index.simple, address))
    behind.index.fault = lambda _: Reply(500)
    result = safefix("audit", "--yes", "--strategy", strategy, env={"UV_DEFAULT_INDEX": address})
    assert behind.index.url.rstrip("/") in result.json["error"]
    assert "s3cret" not in str(result)
