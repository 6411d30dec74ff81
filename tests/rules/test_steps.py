"""The reader's steps, each by itself."""

from pathlib import Path

import pytest
import tomli

from safefix.model.project import Workspace
from safefix.rules import formats
from safefix.rules.commands import parse_command
from safefix.rules.grammar import vocabulary
from safefix.rules.grammar.clauses import sentences
from safefix.rules.grammar.mentions import Mentions, folders_of
from safefix.rules.grammar.stance import Stance, stance
from safefix.rules.grammar.tags import MENTIONS, Tag
from safefix.rules.names import Names
from safefix.rules.passage import File, Voice
from safefix.rules.scan.anchors import Anchors

WORKSPACES = [
    Workspace(".", "demo"),
    Workspace("apps/shell", "@demo/shell"),
    Workspace("apps/site", "site"),
    Workspace("web", "@demo/www"),
]
NAMES = Names(WORKSPACES)


def passages(path, text):
    return formats.passages(File(path, text, range(1, text.count("\n") + 2), True, lambda _: {}))


def clauses(text):
    table = vocabulary.table_for(text)
    tokens = Mentions(NAMES, lambda _: {"patch": "npm audit fix"}, frozenset()).tokens(text, table)
    return [clause for sentence in sentences(text, tokens, table) for clause in sentence]


def test_only_lines_with_an_anchor_are_parsed():
    text = b'import a from "@demo/shell"\n' + b"\n" * 400 + b"// never install apps/shell\nrun('npm audit fix')\n"
    anchors = Anchors(NAMES, frozenset({"npm"}), {})
    assert anchors.focus("a.js", text).lines == [402, 403]
    assert anchors.focus("a.md", b"Run npm install, then build apps/site.") is None
    assert anchors.focus("a.md", b"Never edit apps/site.") is None


@pytest.mark.parametrize(
    ("path", "text", "is_read"),
    [
        ("src/view.py", b"# Never install apps/shell.", False),
        ("src/view.py", b"# Never install apps/shell with npm.", True),
        ("src/doctor.py", b"# Never install apps/shell.", True),
        ("src/View.tsx", b"// Run npm audit fix.", False),
        ("src/View.tsx", b"// safefix: forbid-fix", True),
    ],
)
def test_the_products_own_code_is_read_only_if_it_names_a_manager_or_has_a_directive(path, text, is_read):
    assert Anchors(NAMES, frozenset({"npm"}), {}).may_hold_one(path, text) is is_read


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
        ("the shell package", {"apps/shell"}),
        ("the shell app", set()),
        ("on the web today", set()),
        ("see apps/site/index.ts", set()),
    ],
)
def test_workspaces_are_found_by_their_names(text, folders):
    assert folders_of(token for clause in clauses(text) for token in clause.tokens) == folders


def test_a_command_in_prose_ends_where_the_sentence_goes_on():
    (clause,) = clauses("run npm audit fix -w web quickly, or `npm run patch -- -f`")
    commands = [str(token.command) for token in clause.tokens if token.command]
    assert commands == ["npm audit fix --workspace web", "npm audit fix --force"]


@pytest.mark.parametrize(
    ("text", "stances"),
    [
        ("Run `npm audit fix` and never add `--force`.", [Stance.PRESCRIBE, Stance.BAN]),
        ("Never use `--force`, `--omit=dev`, or `npm audit fix`.", [Stance.BAN] * 3),
        ("Do not forget `--ignore-scripts`.", [Stance.REQUIRE]),
        ("We ran `npm audit fix`.", [Stance.PAST]),
        ("`npm audit fix` crashes.", [Stance.DESCRIBE]),
        ("`npm audit fix`", [Stance.NAME]),
    ],
)
def test_each_mention_gets_the_stance_of_its_clause(text, stances):
    assert [stance(clause, place) for clause in clauses(text) for place in clause.places(*MENTIONS)] == stances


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


@pytest.mark.parametrize("language", sorted(path.stem for path in Path(vocabulary.__file__).parent.glob("??.toml")))
def test_a_table_has_the_core_tags_and_the_scan_knows_its_word_for_installing(language):
    words = tomli.loads(Path(vocabulary.__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))["words"]
    tags = {key: set(map(Tag, key.split())) for key in words}
    assert {Tag.NEVER, Tag.NOT, Tag.BANNED, Tag.USE, Tag.INSTALL, Tag.PAST} <= set().union(*tags.values())
    verbs = [verb for key in words if Tag.INSTALL in tags[key] for verb in words[key].split(",")]
    assert [verb for verb in verbs if not any(stem in verb for stem in vocabulary.INSTALL_STEMS)] == []
