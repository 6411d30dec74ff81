"""Text from a project or registry, put in every field of a report, stays text in every format."""

import json
import re
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from safefix.model.estimate import Filesystem
from safefix.report import github, markdown, markup, sarif, text
from safefix.report import json as json_format
from tests.report.samples import EVERYTHING, FAILING, REFUSED, TESTED, USAGE

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PAYLOADS = [
    "\x1b[2J\x1b]0;title\x07\u202e\ud800\x00",
    "\n::stop-commands::x\r ::add-mask::x ##[error]x " + "y" * 70 + " ::add-mask::x",
    "[bold]x[/bold] [/nothing] [link=file:///x]y",
    "<img src=x> ![x](javascript:1) [x](javascript:1) ` | \\| _x_ ~~x~~\n# x\n```",
    "https://me:hunter2@host.invalid/?token=hunter2 HOME/x",
]


def with_text(value, payload):
    if type(value) is str:
        return payload
    if isinstance(value, tuple):
        items = (with_text(item, payload) for item in value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if is_dataclass(value):
        return replace(value, **{field.name: with_text(getattr(value, field.name), payload) for field in fields(value)})
    return value


@pytest.fixture(params=PAYLOADS, ids=["terminal", "runner", "rich", "markdown", "secrets"])
def report(request):
    plan = replace(EVERYTHING.plan, upgrades=(*EVERYTHING.plan.upgrades, FAILING))
    full = replace(EVERYTHING, plan=plan, tests=TESTED.tests, refusals=REFUSED.refusals, error="x")
    return with_text(full, request.param.replace("HOME", str(Path.home())))


def tokens(document):
    for block in PARSER.parse(document):
        yield block
        yield from block.children or ()


def test_no_format_carries_control_characters_commands_or_secrets(report):
    for renderer in (text, json_format, markdown, sarif, github):
        output = renderer.render(report)
        assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e\ud800]|##\[|hunter2", output)
        assert f"{Path.home()}/x" not in output
        commands = set(re.findall(r"^\s*::([\w-]+)", output, re.MULTILINE))
        assert commands == ({"error", "warning"} if renderer is github else set())


def test_markdown_gains_no_elements(report):
    found = list(tokens(markdown.render(report)))
    assert [token.content.strip() for token in found if token.type.startswith("html")] == [markdown.MARKER]
    assert not {token.type for token in found} & {"image", "link_open", "em_open", "s_open", "code_block"}
    # The failing tests' output and the suggested command.
    assert sum(token.type == "fence" for token in found) == 2
    assert "h1" not in {token.tag for token in found}


def test_rich_markup_is_shown_as_it_is():
    assert "[bold]x[/bold] [/nothing] :smile:" in text.render(
        replace(EVERYTHING, notes=("[bold]x[/bold] [/nothing] :smile:",))
    )


def test_sarif_messages_hold_no_links_or_placeholders():
    run = json.loads(sarif.render(replace(EVERYTHING, error="[x](javascript:1) {0}")))["runs"][0]
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"] == r"\[x\](javascript:1) {{0}}"


@pytest.mark.parametrize("word", ["@everyone", "www.a.invalid", "https://a.invalid", "#12", ":tada:"])
def test_what_a_code_host_would_link_is_set_as_code(word):
    assert markup.text(f"see {word}") == f"see `{word}`"


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"\\`*_[]()<>&~$#!|-+=.1a@ ", "&amp;", "<b>", "1. "]), max_size=12).map("".join))
def test_markdown_text_reads_back_unchanged(words):
    wanted = " ".join(words.split())
    for document in (markup.text(words), "\n".join(markup.table([markup.text(words)], []))):
        inline = [token for token in tokens(document) if token.type in ("text", "code_inline")]
        assert "".join(token.content for token in inline) == wanted


@pytest.mark.parametrize("renderer", [markdown, sarif, github])
def test_two_machines_give_the_same_output(renderer):
    def on_machine(name, free):
        usage = replace(USAGE, filesystem=Filesystem(f"/mnt/{name}", 10**10, free))
        low_disk = replace(REFUSED.refusals[1], message=f"/mnt/{name} has {free}", override=f"--min-free {free}")
        script = replace(REFUSED.estimate.script_downloads[0], goes_to=f"/var/{name}")
        return replace(
            REFUSED,
            root=Path(f"/work/{name}"),
            estimate=replace(REFUSED.estimate, usages=(usage,), script_downloads=(script,)),
            refusals=(low_disk,),
            warnings=(f"{Path(f'/work/{name}/a.md')} is unreadable", f"/mnt/{name} is slow"),
        )

    assert renderer.render(on_machine("one", 111)) == renderer.render(on_machine("two", 222))
