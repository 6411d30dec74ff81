"""One rule from many statements; conflicts, hints, directives and settings."""

import json

import pytest

from safefix.model.rule import Authority


def conflicts(rules):
    return [(c.holds.label, c.yields.label, c.why.rpartition("; ")[2]) for c in rules.conflicts]


def test_a_rule_stated_four_times_has_four_sources_and_the_one_on_security_comes_first(read):
    (rule,) = read(
        {
            "README.md": "Never install `apps/desktop`.",
            "a.sh": "# Do not install @demo/desktop.\nnpm ci -w web",
            "b.ts": "\n// apps/desktop must not be installed.",
            "cli/doctor.py": "# With --workspaces=false, apps/desktop is never resolved for an npm audit.",
        }
    ).rules
    assert list(map(str, rule.sources)) == ["cli/doctor.py:1", "README.md:1", "a.sh:1", "b.ts:2"]


def test_the_order_and_spelling_of_flags_do_not_make_a_second_command(read):
    files = {"a.md": "Run `npm audit fix -w web --omit dev`.", "b.sh": "npm audit fix --omit=dev --workspace=@demo/web"}
    assert [len(rule.sources) for rule in read(files).rules] == [2]


@pytest.mark.parametrize(
    ("constraint", "label"),
    [
        ("Never install `apps/desktop`.", "exclude apps/desktop"),
        ("Never pass `--legacy-peer-deps` to `npm audit fix`.", "forbid-flag --legacy-peer-deps"),
        ("Always pass `--ignore-scripts` to `npm audit fix`.", "require-flag --ignore-scripts"),
    ],
)
def test_the_stricter_rule_holds_and_both_are_shown(read, constraint, label):
    command = "command npm audit fix --legacy-peer-deps"
    rules = read({"website/faq.md": "Run `npm audit fix --legacy-peer-deps`.", "SECURITY.md": constraint})
    assert [rule.label for rule in rules.rules] == [command, label]
    assert conflicts(rules) == [(label, command, "the stricter rule holds")]


def test_a_scoped_command_does_not_conflict_with_an_exclusion(read):
    assert not read({"a.md": "Run `npm audit fix -w web`. Never install `apps/desktop`."}).conflicts


def test_settings_beat_prose(read):
    rules = read(
        {
            "safefix.toml": 'require-flag = ["--legacy-peer-deps"]\ncommand = ["npm audit fix -f --legacy-peer-deps"]',
            "a.md": "Run `npm audit fix`. Never pass `--legacy-peer-deps` or `--force`.",
        }
    )
    assert all(not rule.rests_on_prose for rule in rules.rules)
    assert {(yields, why) for _, yields, why in conflicts(rules)} == {
        ("command npm audit fix", "settings beat prose"),
        ("forbid-flag --legacy-peer-deps", "settings beat prose"),
        ("forbid-flag --force", "settings beat prose"),
    }


def test_a_command_in_the_settings_does_not_lift_an_exclusion_that_it_does_not_name(labels):
    files = {"safefix.toml": 'command = ["npm audit fix"]', "a.md": "Never install `apps/desktop`."}
    assert "exclude apps/desktop" in labels(files)


def test_names_in_the_settings_are_resolved_and_a_dead_one_is_reported(read):
    rules = read({"safefix.toml": 'exclude = ["apps/*", "@demo/ui", "gone"]\ncommand = ["npm audit fix -w lost"]'})
    assert rules.excluded == {"apps/desktop", "apps/mobile", "packages/ui"}
    assert sorted(warning.rpartition(": ")[2] for warning in rules.warnings) == [
        "no workspace matches gone",
        "no workspace matches lost",
    ]


def test_one_rule_can_be_switched_off(read):
    settings = 'disable-rules = ["exclude apps/mobile", "forbid-fix"]'
    rules = read({"safefix.toml": settings, "a.md": "Never install `apps/*`."})
    assert rules.excluded == {"apps/desktop"}
    assert [rule.label for rule in rules.disabled] == ["exclude apps/mobile"]
    assert rules.warnings == ("disable-rules: no rule is called 'forbid-fix'",)


def test_an_unclear_passage_is_a_proposal_with_a_hint_and_no_rule(read):
    rules = read({"a.md": "Intro.\n\nDo not run `npm audit fix` on the production host."})
    assert (rules.rules, [rule.label for rule in rules.proposals]) == ((), ["forbid-fix"])
    assert [str(hint.source) for hint in rules.hints] == ["a.md:3"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "x = 1  # safefix: exclude apps/desktop"),
        ("a.go", "// Some words.\n// safefix: exclude apps/desktop -- it is large\n// More words."),
        ("a.md", "<!-- safefix: exclude @demo/desktop -->"),
        ("a.rst", ".. safefix: exclude apps/desktop"),
        ("a.sql", "-- safefix: exclude apps/desk*"),
        ("a.c", "/* safefix: exclude apps/desktop */"),
        ("a.html", "<!-- safefix: exclude apps/desktop -->"),
        ("a.txt", "# safefix: exclude apps/desktop"),
        (".npmrc", "; safefix: exclude apps/desktop"),
        ("package.json", json.dumps({"//": "safefix: exclude apps/desktop"})),
    ],
)
def test_a_directive_works_in_any_comment(read, name, text):
    (rule,) = read({name: text}).rules
    assert (rule.label, rule.sources[0].authority) == ("exclude apps/desktop", Authority.DIRECTIVE)


def test_every_kind_of_rule_has_a_directive(labels):
    lines = (
        "command npm audit fix -w web",
        "forbid-flag -f, --omit=dev",
        "require-flag --ignore-scripts",
        "forbid-fix",
    )
    assert labels({"a.sh": "".join(f"# safefix: {line}\n" for line in lines)}) == {
        "command npm audit fix --workspace web",
        "forbid-flag --force",
        "forbid-flag --omit=dev",
        "require-flag --ignore-scripts",
        "forbid-fix",
    }


def test_a_directive_that_is_only_shown_is_none(labels):
    text = "Write `<!-- safefix: forbid-fix -->`, or:\n\n```sh\n# safefix: forbid-fix\n```\n"
    assert labels({"a.md": text, "a.py": 'x = "# safefix: forbid-fix"'}) == set()


def test_a_mistyped_directive_is_reported(read):
    rules = read({"a.sh": "# safefix: exlude apps/desktop\n# safefix: forbid-flag\n# safefix: exclude apps/tv"})
    assert [hint.why for hint in rules.hints] == [
        "unknown directive exlude; did you mean exclude?",
        "this directive lacks a value that fits forbid-flag",
    ]
    assert rules.warnings == ("exclude apps/tv (a.sh:3): no workspace matches apps/tv",)


def test_a_file_can_ask_not_to_be_read(labels):
    assert labels({"a.md": "<!-- safefix: ignore-file -->\n\nNever run `npm audit fix`."}) == set()
