"""Tells from its path whether a file speaks for the project today."""

import re

_OTHERS_CODE = """node_modules bower_components jspm_packages vendor vendored vendors _vendor third_party thirdparty
    3rdparty 3rd_party external extern site_packages dist_packages pods
    .git .hg .svn .yarn .pnpm_store .venv venv .tox"""
_GENERATED = """dist out target coverage htmlcov generated __generated__ __pycache__ _site _build .next .nuxt .output
    .svelte_kit .docusaurus .turbo .cache .mypy_cache .pytest_cache .ruff_cache .hypothesis .safefix storybook_static"""
_TESTS = """test tests __tests__ spec __mocks__ mocks fixture fixtures __fixtures__ testdata test_data snapshots
    __snapshots__ tap_snapshots e2e cypress evals golden corpus datasets"""
_LESSONS = """example examples sample samples tutorial tutorials lesson lessons course courses curriculum exercises
    workshop workshops slides talks blog blogs posts _posts _drafts articles cheatsheets templates template
    boilerplate scaffold scaffolds starters"""
_RECORDS = """log logs chats transcripts conversations sessions archive archived archives attic obsolete deprecated
    history changelog changelogs changelog.d .changeset release_notes releases news reports postmortems incidents
    retros retrospectives journal devlog meetings minutes versioned_docs .specstory .history issue_template"""
_SILENT_FOLDERS = frozenset(" ".join((_OTHERS_CODE, _GENERATED, _TESTS, _LESSONS, _RECORDS)).split())
_SILENT_FILE = re.compile(
    r"^(?:test_.*|conftest|tests?)\.(?:py|rs|sh|[jt]s)$|[._](?:test|spec|cy|stories|min|bundle|chunk|generated)\.\w+$"
    r"|\.(?:log|out|bak|orig|old|rej|patch|diff|snap|bats|disabled)$|~$"
)
_RECORD_DOCUMENT = re.compile(
    r"(?:^|[^a-z])(?:change_?log|changes|history|news|release_?notes|whats_?new|post_?mortem|transcript|worklog|devlog"
    r"|tutorial|lesson|lecture|seminar|homework|handout|retro|meeting|cheat_?sheet|log|output|report|progress|(?:19|20)\d\d_\d\d(?:_\d\d)?)(?:[^a-z]|$)"
)
_DOCUMENT = re.compile(r"^[^.]*$|\.(?:md|mdx|markdown|rst|txt|adoc)$")
_UPKEEP_FOLDER = re.compile(
    r"(?:^|/)\.?(?:scripts?|tools?|tooling|xtask|tasks|bin|ci|hack|dev|devtools|build"
    r"|maint\w*|ops|github|husky|skript\w*|nastroje|herramientas|outils|werkzeuge"
    r"|ferramentas|mage\w*)/"
)
_FOR_OTHERS = re.compile(
    r"scanner|remediat|analy[sz]er|reporter|fixer|(?:^|/)(?:\w+[-_])?(?:ecosystem|generator|skill|prompt|manager|locale)s/"
)
_MARKDOWN_REPORT = b"<!-- safefix report -->\n"
_OTHER_REPORT = re.compile(
    r'(?:\$ safefix .*\n)?\s*(?:\{\s*"schema": ?\d|::(?:error|warning|notice|group)\b|safefix rules (?:·|\|) '
    r"|.{1,214} (?:·|\|) (?:p?npm|uv)(?: (?:·|\|)|\n)|(?:Documented|Constraint) {2,}\S|Refused \([a-z-]+\): )".encode()
)


def is_silent_folder(name: str) -> bool:
    """Whether a folder holds others' code, generated files, tests, lessons or records of the past."""
    plain = name.lower().replace("-", "_")
    return plain in _SILENT_FOLDERS or plain.endswith(("_dist", ".dist_info", ".egg_info"))


def is_silent_file(name: str) -> bool:
    plain = name.lower().replace("-", "_")
    return bool(_SILENT_FILE.search(plain) or (_DOCUMENT.search(plain) and _RECORD_DOCUMENT.search(plain)))


def is_upkeep(path: str) -> bool:
    """Whether code is there to look after the repository, and is not the product."""
    return "/" not in path or bool(_UPKEEP_FOLDER.search(path.lower()))


def works_on_others(path: str) -> bool:
    """Whether it belongs to a scanner, a generator or a prompt, whose commands are for other people's projects."""
    return bool(_FOR_OTHERS.search(path.lower())) and not is_upkeep(path) and not path.startswith((".", "docs/"))


def without_own_report(data: bytes) -> bytes:
    """safefix's reports quote rules, and would keep them alive. A Markdown one may be added to the end of a page."""
    return b"" if _OTHER_REPORT.match(data) else data.partition(_MARKDOWN_REPORT)[0]
