"""The reader's steps, each by itself."""

from pathlib import Path

import pytest
import tomli

from safefix.model.project import Workspace
from safefix.rules import formats, vocabulary
from safefix.rules.clauses import sentences
from safefix.rules.commands import parse_command
from safefix.rules.mentions import Mentions
from safefix.rules.names import Names
from safefix.rules.passage import File, Voice
from safefix.rules.polarity import Stance, stance
from safefix.rules.screen import Screen

WORKSPACES = [
    Workspace(".", "demo"),
    Workspace("apps/shell", "@demo/shell", dependencies=frozenset({"electron", "react"})),
    Workspace("apps/site", "site", dependencies=frozenset({"react"})),
    Workspace("web", "@demo/www"),
]
NAMES = Names(WORKSPACES)


def passages(path, text):
    return formats.passages(File(path, text, range(1, text.count("\n") + 2), True, lambda _: {}))


def clauses(text):
    table = vocabulary.table_for(text)
    tokens = Mentions(NAMES, lambda _: {"patch": "npm audit fix"}).tokens(text, table)
    return [clause for sentence in sentences(text, tokens, table) for clause in sentence]


def test_the_screen_keeps_only_lines_that_may_state_a_rule():
    text = b'import a from "@demo/shell"\n' + b"\n" * 400 + b"// never install apps/shell\nrun('npm audit fix')\n"
    screen = Screen(WORKSPACES, frozenset({"npm"}), [])
    assert screen.focus("a.js", text).lines == [402, 403]
    assert screen.focus("a.md", b"Run npm install, then build apps/site.").lines == []


def test_a_list_item_carries_its_lead_and_headings():
    item = passages("a.md", "# A\n\n## B\n\nNever:\n\n- one\n  two\n")[-1]
    assert (item.text, item.line, item.lead, item.headings) == ("one\ntwo", 7, "Never:", ("A", "B"))


def test_comments_and_commands_of_code_are_told_apart():
    found = passages("a.py", 'X = "-f"\n# one\n# two\nrun(["npm", "audit", "fix", X])\n')
    assert [(p.voice, p.line, p.words or p.text) for p in found] == [
        (Voice.COMMENT, 2, "one\ntwo"),
        (Voice.EXECUTED, 4, ("npm", "audit", "fix", "-f")),
    ]


@pytest.mark.parametrize(
    ("typed", "spelled"),
    [
        ("npm.cmd --prefix=site audit fix -f", "npm audit fix --prefix site --force"),
        ("npm audit fix --no-workspaces", "npm audit fix --workspaces=false"),
        ("pnpm -F web audit --fix=update", "pnpm audit --filter web --fix=update"),
        ("npx -y yarn-audit-fix@latest", "npx -y yarn-audit-fix"),
        ("python -m pip_audit -r a.txt --fix", "python -m pip-audit -r a.txt --fix"),
        ("uv lock -P idna", "uv lock --upgrade-package idna"),
        ("npm audit", None),
        ("npm audit fix --dry-run", None),
        ("npm audit fix quote other", None),
    ],
)
def test_fix_commands_are_recognised_and_spelled_one_way(typed, spelled):
    command, _ = parse_command(typed.split())
    assert (str(command) if command.form else None) == spelled


@pytest.mark.parametrize(
    ("text", "folders"),
    [
        ("`apps/*`", {"apps/shell", "apps/site"}),
        ("all of apps/ here", {"apps/shell", "apps/site"}),
        ("see apps\\site.", {"apps/site"}),
        ("see @demo/www", {"web"}),
        ("the web workspace", {"web"}),
        ("the Electron wrapper", {"apps/shell"}),
        ("the React app", set()),
        ("on the web today", set()),
        ("see apps/site/index.ts", set()),
    ],
)
def test_workspaces_are_found_by_any_name(text, folders):
    assert set().union(*(clause.workspaces for clause in clauses(text))) == folders


def test_a_command_in_prose_ends_where_the_sentence_goes_on():
    (clause,) = clauses("run npm audit fix -w web quickly, or `npm run patch -- -f`")
    commands = [str(token.command) for token in clause.tokens if token.command]
    assert commands == ["npm audit fix --workspace web", "npm audit fix --force"]


@pytest.mark.parametrize(
    ("text", "stances"),
    [
        ("Run `npm audit fix` and never add `--force`.", [Stance.USE, Stance.BAN]),
        ("Never use `--force`, `--omit=dev`, or `npm audit fix`.", [Stance.BAN] * 3),
        ("Do not forget `--ignore-scripts`.", [Stance.REQUIRE]),
        ("We ran `npm audit fix`.", [Stance.PAST]),
        ("`npm audit fix` crashes.", [Stance.UNCLEAR]),
        ("`npm audit fix`", [Stance.NEUTRAL]),
    ],
)
def test_each_mention_gets_the_stance_of_its_clause(text, stances):
    assert [stance(clause, place) for clause in clauses(text) for place in clause.places("mention")] == stances


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("No majors in the lockfile", "en"),
        ("Rode no projeto", "pt"),
        ("No lo ejecutes", "es"),
        ("Nikdy to nespoustej", "cs"),
    ],
)
def test_a_word_of_several_languages_is_read_in_its_own(text, language):
    assert vocabulary.table_for(text) is vocabulary.table(language)


@pytest.mark.parametrize("language", vocabulary.LANGUAGES)
def test_a_table_has_the_core_tags_and_no_unknown_one(language):
    def tags(name):
        words = tomli.loads(Path(vocabulary.__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))["words"]
        return {tag for key in words for tag in key.split()}

    assert {"never", "not", "banned", "use", "installed", "past", "always", "without"} <= tags(language)
    assert tags(language) <= tags("en") | tags("common") | {"object"}
