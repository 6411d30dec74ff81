"""What is enforced, and what is only proposed."""

import json

import pytest

FIX = "command npm audit fix"
FORCE = "forbid-flag --force"
DESKTOP = "exclude apps/desktop"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "Never pass `--force` to `npm audit fix`.", {FORCE}),
        ("a.md", "Run `npm audit fix`. Never add `--force`.", {FIX, FORCE}),
        ("a.md", "Never add `--force`. Run `npm audit fix`.", {FIX, FORCE}),
        ("a.sh", "# Never add --force.\nnpm audit fix", {FIX, FORCE}),
        ("a.md", "Run `npm audit fix`. Commit the result. Never add `--force`.", {FIX, f"?{FORCE}"}),
        ("a.md", "## npm audit fix\n\nNever add `--force`.", {f"?{FORCE}"}),
        ("a.md", "Every npm command needs `--ignore-scripts`.", {"?require-flag --ignore-scripts"}),
        ("a.md", "Never run `npm audit fix --force` without testing.", {f"?{FORCE}"}),
        ("a.md", "Run `npm publish`. Never pass `--ignore-scripts`.", set()),
        ("a.md", "Any npm script can be run from the root with the `--workspace` flag.", set()),
    ],
)
def test_a_flag_rule_needs_the_fix_beside_it(verdicts, name, text, expected):
    assert verdicts({name: text}) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "Never install `apps/desktop`.", {DESKTOP}),
        ("a.md", "`apps/desktop` must not be installed.", {DESKTOP}),
        ("a.py", "# Scoped so that @demo/desktop is never resolved.\nrun([npm, 'ci', '-w', 'web'])", {DESKTOP}),
        ("a.py", "# --workspaces=false avoids resolving apps/desktop.\nrun(npm, flags)", {DESKTOP}),
        ("a.md", "Never install `@demo/desktop`.", {f"?{DESKTOP}"}),
        ("a.md", "Never install the desktop package.", {f"?{DESKTOP}"}),
        ("a.md", "`apps/desktop` is never installed.", {f"?{DESKTOP}"}),
        ("a.md", "Never install `apps/desktop` on the kiosks.", {f"?{DESKTOP}"}),
        ("Dockerfile", "# Never install apps/desktop.\nRUN npm ci -w web", {f"?{DESKTOP}"}),
        ("a.md", "Most people never install the desktop app.", set()),
        ("a.md", "`apps/desktop` is not installed yet.", set()),
        ("a.md", "Never run `npm install` in `apps/desktop`.", set()),
    ],
)
def test_an_exclusion_needs_an_exact_name_and_a_command_or_a_direct_order(verdicts, name, text, expected):
    assert verdicts({name: text}) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.md": "Never run `npm audit fix`."}, {"forbid-fix"}),
        ({"a.md": "Never run `npm audit fix` during a rollout."}, {"?forbid-fix"}),
        ({"a.md": "Do not run `npm audit fix` unless you are asked to."}, {"?forbid-fix"}),
        ({"tasks/12.md": "Do not run `npm audit fix`."}, {"?forbid-fix"}),
        ({"a.md": "Never run `npm audit fix`.", "b.sh": "npm audit fix"}, {FIX, "?forbid-fix"}),
        ({"a.md": "Never run `npm audit fix`.", "safefix.toml": 'command = ["npm audit fix"]'}, {FIX, "?forbid-fix"}),
        ({"a.md": "<!-- safefix: forbid-fix -->", "b.sh": "npm audit fix"}, {FIX, "forbid-fix"}),
        ({"a.md": "## Why `npm audit fix` will not work safely"}, set()),
    ],
)
def test_a_ban_on_the_fix_is_an_unqualified_order_in_a_project_without_a_command(verdicts, files, expected):
    assert verdicts(files) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "`npm audit fix --force` tries to clear advisories by swapping majors.", set()),
        ("a.md", "`npm audit fix` can break the build.", set()),
        ("a.md", "## Examples\n\n```sh\nnpm audit fix --omit=dev\n```", set()),
        ("a.md", "## Last resort\n\n```sh\nnpm audit fix --force\n```", {f"?{FIX} --force"}),
        ("a.md", "The weekly job runs `npm audit fix`.", {f"?{FIX}"}),
        (".claude/agents/security.md", "Run `npm audit fix`.", {f"?{FIX}"}),
        ("src/scan.ts", 'print("Run npm audit fix")', {f"?{FIX}"}),
    ],
)
def test_what_describes_a_command_or_warns_of_it_does_not_prescribe_it(verdicts, name, text, expected):
    assert verdicts({name: text}) == expected


def test_every_source_of_a_rule_is_anchored_itself(read):
    rules = read(
        {
            "a.md": "Never install `apps/desktop`.",
            "b.md": "`apps/desktop` is never installed.",
            "c.py": "# Desktop apps started from a dock omit the install folders of npm.",
        }
    )
    assert [(rule.label, list(map(str, rule.sources))) for rule in rules.rules] == [(DESKTOP, ["a.md:1"])]
    assert not rules.proposals and not rules.hints


def test_a_script_that_fans_out_to_the_workspaces_hides_no_rule(read):
    scripts = {"build": "npm run build --workspaces", "a": "npm run b && npm run b", "b": "npm run a"}
    text = "Use `npm run build` and `npm run a`. Never install `apps/desktop`. Never run `npm audit fix --force`."
    rules = read({"package.json": json.dumps({"scripts": scripts}), "AGENTS.md": text})
    assert ({rule.label for rule in rules.rules}, rules.skipped) == ({DESKTOP, FORCE}, ())


def test_a_proposal_can_be_switched_off(read):
    rules = read({"a.md": "Never install `@demo/desktop`.", "safefix.toml": f'disable-rules = ["{DESKTOP}"]'})
    assert ([rule.label for rule in rules.disabled], rules.proposals, rules.hints, rules.warnings) == (
        [DESKTOP],
        (),
        (),
        (),
    )
