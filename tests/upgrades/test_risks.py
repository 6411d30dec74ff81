"""The risks of new versions, and `--avoid`."""

from datetime import UTC, datetime, timedelta

import pytest

from scenarios.server import Reply
from tests.upgrades.reports import left, upgrades

SIGNED = {"attestations": {"url": "https://registry.invalid/attestations"}}
RISKS = {
    "new-install-script": ({}, {"scripts": {"postinstall": "exit 0"}}, "new install script"),
    "lost-provenance": ({"dist": SIGNED}, {}, "lost provenance"),
    "young": ({}, {"published": datetime.now(UTC)}, "young (published 2"),
    "deprecated": ({}, {"deprecated": "Use another"}, "deprecated"),
    "licence-changed": ({"license": "MIT"}, {"license": {"type": "BUSL-1.1"}}, "licence changed (MIT → BUSL-1.1)"),
}


@pytest.mark.parametrize("risk", RISKS)
def test_a_risk_is_shown_and_can_be_avoided(npm_app, risk):
    app, (old, new, phrase) = npm_app, RISKS[risk]
    app.publish("calm@1.0.0")
    app.publish("risky@1.0.0", **old)
    app.install({"calm": "^1.0.0", "risky": "^1.0.0"})
    app.publish("calm@1.0.1")
    app.publish("risky@1.0.1", **new)
    for name in ("calm", "risky"):
        app.advise(name, "<1.0.1")
    assert upgrades(app.expect(1, "audit"), "risks") == [("calm", []), ("risky", [risk])]
    assert f"! {phrase}" in app.text("audit")
    report = app.expect(1, "audit", "--avoid", risk)
    assert (upgrades(report), left(report), report["suggestion"]) == ([("calm",)], {"risky": "avoided"}, None)


def test_a_risk_below_the_fix_counts_and_an_older_version_without_it_is_taken(app):
    app.behind("lib")
    # Past the day that pnpm waits by itself.
    app.publish("fresh@1.0.0", published=datetime.now(UTC) - timedelta(days=2))
    app.publish("lib@1.1.0", needs={"fresh": "^1.0.0"})
    app.advise("lib", "<1.1.0")
    (upgrade,) = app.expect(1, "audit")["plan"]["upgrades"]
    assert [(each["risk"], each["package"]) for each in upgrade["risk_details"]] == [("young", "fresh")]
    assert left(app.expect(1, "audit", "--yes", "--avoid", "young")) == {"lib": "avoided"}
    assert app.loaded() == {"lib@1.0.1"}


def test_avoiding_a_major_keeps_the_fixes_in_range_below_it(npm_app):
    app = npm_app
    app.publish("inner@1.0.0")
    app.publish("lib@1.0.0", needs={"inner": "^1.0.0"})
    app.install({"lib": "^1.0.0"})
    app.publish("inner@1.0.1")
    app.publish(*(f"lib@2.{minor}.0" for minor in range(9)), deprecated="Use another")
    app.advise("lib", "<2.0.0")
    app.advise("inner", "<1.0.1")
    report = app.expect(1, "audit", "--allow-major", "lib", "--avoid", "deprecated")
    assert (upgrades(report), left(report)) == ([("inner",)], {"lib": "avoided"})


def test_an_older_copy_that_is_added_is_no_downgrade(npm_app):
    app = npm_app
    app.publish("list@3.0.0", "list@4.0.0", "lib@1.0.0")
    app.publish("cache@5.0.0", needs={"list": "^3.0.0"})
    app.publish("cache@6.0.0", needs={"list": "^4.0.0"})
    app.install({"lib": "^1.0.0", "cache": "^6.0.0"})
    app.publish("lib@1.0.1", needs={"cache": "^5.0.0"})
    app.advise("lib", "<1.0.1")
    assert upgrades(app.expect(1, "audit"), "risks") == [("lib", [])]


def test_a_downgrade_can_be_avoided(npm_app):
    app = npm_app
    app.publish("tool@1.4.0", "tool@2.0.0")
    app.publish("lib@1.0.0", needs={"tool": "^2.0.0"})
    app.install({"lib": "^1.0.0"})
    app.publish("lib@1.0.1", needs={"tool": "^1.0.0"})
    app.advise("lib", "<1.0.1")
    assert upgrades(app.expect(1, "audit"), "risks") == [("lib", ["downgrade"])]
    assert left(app.expect(1, "audit", "--avoid", "downgrade")) == {"lib": "avoided"}
    assert app.safefix("run", "--avoid", "downgrade", "--", "npm", "update").refusals == ["avoided-risk"]


def test_what_the_registry_does_not_say_is_unknown(npm_app, registry):
    npm_app.behind("lib")
    answer = registry.answer

    def without_times(request):
        reply = answer(request)
        return Reply(reply.status, reply.body.replace(b'"modified"', b'"a"').replace(b'"time"', b'"b"'), reply.headers)

    registry.answer = without_times
    assert upgrades(npm_app.expect(1, "audit"), "risks", "unknown_risks") == [("lib", [], ["young", "licence-changed"])]
    assert "Unknown     the age in the upgrade of lib; the licence in the upgrade of lib" in npm_app.text("audit")


def test_python_versions_have_risks_and_links_too(app):
    if app.manager != "uv":
        pytest.skip("the other managers share the registry that npm is tested with")
    app.project.index.metadata = True
    source = "Project-URL: Source, https://github.com/owner/lib"
    app.publish("lib@1.0.0", metadata=["License: Apache 2.0", source], provenance=True)
    app.install({"lib": "^1.0.0"})
    app.publish("lib@1.0.1", metadata=["License-Expression: BUSL-1.1", source])
    app.advise("lib", "<1.0.1")
    assert upgrades(app.expect(1, "audit"), "risks", "link") == [
        ("lib", ["lost-provenance", "licence-changed"], "https://github.com/owner/lib/releases")
    ]


@pytest.mark.parametrize(
    ("repository", "commits", "link"),
    [
        (
            {"url": "git+https://github.com/o/lib.git"},
            True,
            f"https://github.com/o/lib/compare/{'a' * 12}...{'b' * 12}",
        ),
        ("o/lib", False, "https://github.com/o/lib/releases"),
        ("git@gitlab.com:o/lib.git", False, "https://gitlab.com/o/lib/-/releases"),
        ("https://code.invalid/o/lib.git", False, "https://code.invalid/o/lib"),
        ("javascript://alert(1)", False, ""),
    ],
)
def test_markdown_links_the_advisories_and_what_changed(npm_app, repository, commits, link):
    app = npm_app
    app.publish("lib@1.0.0", **({"gitHead": "a" * 40} if commits else {}))
    app.install({"lib": "^1.0.0"})
    app.publish("lib@1.0.1", repository=repository, gitHead="b" * 40)
    advisory = app.advise("lib", "<1.0.1")
    change = f"[1.0.0 → 1.0.1]({link})" if link else "1.0.0 → 1.0.1"
    row = f"| high | `lib` | {change} | [{advisory.id}](https://advisories.invalid/{advisory.id}) |"
    assert row in app.safefix("audit", "--format", "markdown").stdout
