"""Tells from its path whether a file speaks for the project today."""

import re

from safefix.rules.tools import MANAGER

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
# An app can have one of these names, so only what lies below such a folder is taken for another's code or for output.
_AMBIGUOUS = frozenset({"external", "extern", "pods", "target", "coverage", "generated"})
_NO_PROJECTS = frozenset(f"{_OTHERS_CODE} {_GENERATED}".split()) - _AMBIGUOUS
_FIXTURES = re.compile(r"(?:\w*_)?(?:fixtures?|testdata|test_data)_*|__(?:mocks|snapshots)__")
# A suite of tests can be a project of its own, and what else lies below it is its input.
_TEST_INPUT = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec)/(?!(?:e2e|end_to_end|playwright|cypress)(?:/|$)|(?:integration|smoke|requirements)$)"
)
_SILENT_FILE = re.compile(
    r"^(?:test_.*|conftest|tests?)\.(?:py|rs|sh|[jt]s)$|[._](?:test|spec|cy|stories|min|bundle|chunk|generated)\.\w+$"
    r"|\.(?:log|out|bak|orig|old|rej|patch|diff|snap|bats|disabled)$|~$|[._](?=[a-f]*\d)[0-9a-f]{4,}\.m?js$"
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
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]s|go|rs|rb|java|kt|swift|cs|c|h|cc|cpp|php|dart)$")
_LOOKS_AFTER_ITSELF = re.compile(
    r"doctor|health|check|maint|upkeep|setup|bootstrap|preflight|updat|dev|deps|hint|diagnos"
)
_INTERFACE = (".tsx", ".jsx", ".vue", ".svelte", ".astro", ".css", ".scss", ".less", ".xsd")
_SHIPPED = re.compile(r"(?:^|/)(?:(?:\w+[-_])?(?:skills|prompts|locales)|i18n)/")
_FOR_ANY_PROJECT = re.compile(r"(?:^|/)(?:skills|agents|steering|prompts|chatmodes|instructions|pages|content|public)/")
_PLAN = re.compile(
    r"(?:^|/)\.?(?:tasks?|plans?|planning|specs|tickets|issues|todos?|stories|proposals|prds?)/.*\.mdx?$"
)
_ONE_BUILD = re.compile(r"docker|containerfile|deploy|\.nix$|(?:^|/)\.?(?:workflows|actions|ci|circleci|gitlab-ci)\b")
_FOR_OTHERS = re.compile(
    r"scanner|remediat|analy[sz]er|reporter|fixer|(?:^|/)(?:\w+[-_])?(?:ecosystem|generator|manager)s/"
)
_MARKDOWN_REPORT = b"<!-- safefix report -->\n"
_OTHER_REPORT = re.compile(
    r'(?:\$ safefix .*\n)?\s*(?:\{\s*"schema": ?\d|::(?:error|warning|notice|group)\b|safefix rules (?:·|\|) '
    rf"|.{{1,214}} (?:·|\|) (?:{MANAGER})(?: (?:·|\|)|\n)"
    r"|(?:Documented|Constraint) {2,}\S|Refused \([a-z-]+\): )".encode()
)


def is_silent_folder(name: str) -> bool:
    """Whether a folder holds others' code, generated files, tests, lessons or records of the past."""
    plain = name.lower().replace("-", "_")
    return plain in _SILENT_FOLDERS or plain.endswith(("_dist", ".dist_info", ".egg_info", "_logs", "_sessions"))


def holds_no_project(folder: str) -> bool:
    """Whether a lockfile in or below it would be of vendored code, of a build's output, or a test's fixture."""
    plain = folder.lower().replace("-", "_")
    *_, parent, name = f"/{plain}".split("/")
    return name in _NO_PROJECTS or parent in _AMBIGUOUS or bool(_FIXTURES.fullmatch(name) or _TEST_INPUT.search(plain))


def is_silent_file(name: str) -> bool:
    plain = name.lower().replace("-", "_")
    return bool(_SILENT_FILE.search(plain) or (_DOCUMENT.search(plain) and _RECORD_DOCUMENT.search(plain)))


def is_upkeep(path: str) -> bool:
    """Whether code is there to look after the repository, and is not the product."""
    return "/" not in path or bool(_UPKEEP_FOLDER.search(path.lower()))


def is_product_code(path: str) -> bool:
    """Whether it is source code whose path gives no sign that it looks after the checkout."""
    return bool(_SOURCE.search(path)) and not (is_upkeep(path) or _LOOKS_AFTER_ITSELF.search(path.lower()))


def is_for_end_users(path: str) -> bool:
    """Whether it is an interface, a schema, a translation or a skill that the product ships."""
    return path.endswith(_INTERFACE) or (bool(_SHIPPED.search(path)) and not path.startswith((".", "docs/")))


def is_for_any_project(path: str) -> bool:
    """Whether it is a page of a site, or an agent's role, which is often copied from one project to the next."""
    return bool(_FOR_ANY_PROJECT.search(path))


def is_plan(path: str) -> bool:
    """Whether it is a document about one piece of work."""
    return bool(_PLAN.search(path.lower()))


def is_one_build(path: str) -> bool:
    """Whether it describes one image, job or deployment, whose needs are not those of every checkout."""
    return bool(_ONE_BUILD.search(path.lower()))


def works_on_others(path: str) -> bool:
    """Whether it belongs to a scanner, a generator or a prompt, whose commands are for other people's projects."""
    return bool(_FOR_OTHERS.search(path.lower())) and not is_upkeep(path) and not path.startswith((".", "docs/"))


def without_own_report(data: bytes) -> bytes:
    """safefix's reports quote rules, and would keep them alive. A Markdown one may be added to the end of a page."""
    return b"" if _OTHER_REPORT.match(data) else data.partition(_MARKDOWN_REPORT)[0]
