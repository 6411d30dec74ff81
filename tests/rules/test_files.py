"""Which files are read, and in which encodings."""

import codecs
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from safefix.rules.scan.tree import MAX_BYTES

BAN = "Never run `npm audit fix`.\n"
WRAPPED = "# Policy\n\nRun `npm audit\nfix -w web`.\n\nNever install\n`apps/desktop`.\n"


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + WRAPPED.encode(),
        WRAPPED.replace("\n", "\r\n").encode(),
        WRAPPED.replace("\n", "\r").encode(),
        WRAPPED.replace("\n", "\r\n").encode("utf-16"),
        WRAPPED.encode("utf-16-be"),
        WRAPPED.encode("utf-32"),
        WRAPPED.replace("npm audit", "npm\u00a0audit").encode(),
        WRAPPED.replace("Policy", "Policy \ufffd").encode().replace(b"\xbf\xbd", b""),
    ],
    ids=["bom", "crlf", "cr", "utf-16", "utf-16 without mark", "utf-32", "no-break space", "damaged"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, data):
    rules = read({"údržba/Příručka.md": data}).rules
    assert [(rule.label, str(rule.sources[0])) for rule in rules] == [
        ("command npm audit fix --workspace web", "údržba/Příručka.md:3"),
        ("exclude apps/desktop", "údržba/Příručka.md:7"),
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Balíček `apps/desktop` se při běžné údržbě nesmí instalovat."),
        ("cp1252", "Don’t install `apps/desktop` – it’s huge."),
        ("cp1252", "`apps/desktop` darf für Änderungen nicht installiert werden."),
        ("cp1251", "Никогда не устанавливайте `apps/desktop`."),
        ("gbk", "修复漏洞的时候，请不要安装 `apps/desktop`，因为它会下载一个很大的文件。"),
        ("shift_jis", "`apps/desktop` はインストールしないでください。"),
        ("euc_jp", "`apps/desktop` はインストールしないでください。"),
    ],
)
def test_legacy_encodings_are_read(read, encoding, text):
    (rule,) = read({"README.md": text.encode(encoding)}).rules
    assert (rule.label, rule.sources[0].text) == ("exclude apps/desktop", text)


@pytest.mark.parametrize(
    ("files", "is_read"),
    [
        ({".gitignore": "notes/\n", "notes/a.md": BAN}, False),
        ({".gitignore": "*.md\n", "docs/a.md": BAN}, False),
        ({".gitignore": "*.md\n", "docs/.gitignore": "!a.md\n", "docs/a.md": BAN}, True),
        ({".gitignore": "/a.md\n", "docs/a.md": BAN}, True),
        ({".gitignore": "\ufeffa.md\r\n!\n[z-a]\n\\\n", "a.md": BAN}, False),
        ({".gitignore": "*\n!*/\n!*.md\n", "docs/ops/a.md": BAN}, True),
        ({".gitignore": "*\n!docs/\n!docs/ops/\n!docs/ops/*.md\n", "docs/ops/a.md": BAN}, True),
        ({".gitignore": "*\n!*.md\n", "docs/a.md": BAN}, False),
        ({".git/info/exclude": "a.md\n", "a.md": BAN}, False),
        ({"sub/.git": "gitdir: elsewhere", "sub/a.md": BAN}, False),
        ({"env/pyvenv.cfg": "", "env/a.md": BAN}, False),
        ({"a.md": b"\x89\0\0\0\0" + BAN.encode()}, False),
        ({"a.js": "// Never run `npm audit fix`.\n" + "a();" * 2000}, False),
    ],
)
def test_ignored_foreign_binary_and_minified_files_are_left_out(labels, files, is_read):
    assert labels(files) == ({"forbid-fix"} if is_read else set())


def test_a_file_over_the_limit_is_reported(read):
    rules = read({"big.md": BAN + "word\n" * (MAX_BYTES // 5), "big.bin": b"\0" * (MAX_BYTES + 1)})
    assert not rules.rules
    assert rules.skipped == ("big.md was not read: larger than the limit of 2.0 MB",)


def test_a_workflow_that_does_not_parse_is_reported_and_its_comments_still_count(read):
    rules = read({"tasks.yml": "# Never install apps/desktop.\njobs:\n\t- run: npm audit fix\n"})
    assert rules.excluded == {"apps/desktop"}
    assert rules.skipped == ("tasks.yml is not valid YAML, so only its comments were read",)


def test_a_file_that_is_all_mentions_is_reported(read):
    assert read({"a.md": BAN * 501}).skipped == ("a.md was not read: it has over 500 mentions, like a log",)


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_links_and_pipes_are_not_followed(labels, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "a.md").write_text(BAN)
    (tmp_path / "a.md").symlink_to(outside / "a.md")
    (tmp_path / "docs").symlink_to(outside)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.md")
    assert labels({"b.md": "Run `npm audit fix`."}) == {"command npm audit fix"}


def test_nothing_that_is_read_is_run(labels, tmp_path):
    mark = tmp_path / "ran"
    files = {"a.py": f"open({str(mark)!r}, 'w')\nrun('npm audit fix')", "a.sh": f"npm audit fix $(touch {mark})"}
    assert labels(files) == {"command npm audit fix"}
    assert not mark.exists()


NAMES = "a.md a.rst a.adoc a.py a.ts a.go a.rs a.rb a.sh a.ps1 a.bat Makefile Dockerfile a.yml tasks.json a.toml .npmrc"
PIECES = [
    *"`'\"()[]{}#|:,.\\$=-*+\n\n\t  ",
    *("npm audit fix", " --force", " -w ", "apps/desktop", "never ", "install ", "without ", "only ", "except ", "it "),
    *(
        "run: ",
        "RUN ",
        "cd ",
        " && ",
        '"npm", "audit", "fix"',
        "cwd=",
        "```",
        "// ",
        "safefix: exclude ",
        "しない",
        "если ",
    ),
]


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), min_size=5, max_size=60).map("".join))
def test_any_text_in_any_kind_of_file_gives_sources_that_exist(read, text):
    rules = read(dict.fromkeys(NAMES.split(), text))
    assert not any("nested too deeply" in problem for problem in rules.skipped)
    for source in (source for rule in rules.rules for source in rule.sources):
        assert 1 <= source.line <= text.count("\n") + 1
