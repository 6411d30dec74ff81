"""A hand-made Report for each state that a run can end in."""

from dataclasses import replace
from datetime import date

from safefix.model.change import Break, Change, Edit, FileChange, UpgradeKind
from safefix.model.errors import Exit
from safefix.model.estimate import Estimate, Filesystem, ScriptDownload, Usage
from safefix.model.finding import Advisory, Finding, Severity
from safefix.model.plan import Plan, Reason, Remaining
from safefix.model.project import Release
from safefix.model.report import Alternative, Damage, Ignored, Overview, Report, Status, Suggestion, SuiteRuns
from safefix.model.risk import Risk, RiskKind
from safefix.model.rule import Hint, Rule, RuleConflict, RuleKind, RuleSet, Source
from safefix.model.settings import Ignore
from safefix.model.units import GB, MB
from safefix.model.upgrade import Step, SuiteOutcome, Upgrade
from safefix.model.verdict import Refusal, RefusalCode


def finding(package, version, code, severity="high", line=10, via=("web",), lockfile="package-lock.json"):
    name = f"GHSA-{code}-2222-3333"
    advisory = Advisory(name, Severity(severity), f"A flaw in {package}", f"https://advisories.invalid/{name}", "<9")
    paths = (f"node_modules/{package}",)
    return Finding(advisory, package, version, paths, (*via, package), ("web",), Source(lockfile, line))


def bump(new, *clears):
    return Change(clears[0].paths[0], clears[0].package, clears[0].version, new, clears=clears)


def upgrade(lead, *others, kind=UpgradeKind.IN_RANGE, is_direct=False, **fields):
    step = Step(lead.name, lead.old, lead.new, is_direct)
    return Upgrade(lead.name, kind, (step,), changes=(lead, *others), clears=lead.clears, **fields)


UNDICI = finding("undici", "6.27.0", "aaaa", line=812), finding("undici", "6.27.0", "bbbb", "moderate", line=812)
PARSER = finding("@shop/parser", "1.2.0", "cccc", "critical", line=40)
BRACES = finding("brace-expansion", "2.0.1", "dddd", "low", line=95, via=("web", "glob", "minimatch"))
SCRIPT = Source("package.json", 23, '"audit:fix:web": "npm audit fix --workspace web"')
COMMENT = Source(
    "tools/doctor.py", 1780, "Never resolve apps/* here: it pulls in Electron, which a server has no use for."
)
DOCUMENTED = Rule(RuleKind.COMMAND, "npm audit fix --workspace web", (SCRIPT,))
EXCLUDED = Rule(RuleKind.EXCLUDE, "apps/desktop", (COMMENT,))
SHOP = Overview("shop", "npm", "package-lock.json", True, ("web", "ui-tui"), ("apps/desktop",))
SINGLE = Overview("shop", "npm", "package-lock.json", True, (".",), ())
USAGE = Usage(Filesystem("/", 30 * GB, 3100 * MB, 90_000), ("project", "cache"), GB, 100_000, 11 * MB, 14 * MB, 420)
ESTIMATE = Estimate(2_200_000, 100_000, usages=(USAGE,))
ELECTRON = ScriptDownload(
    "electron", 115 * MB, 290 * MB, 115 * MB, "~/.cache/electron", "ELECTRON_SKIP_BINARY_DOWNLOAD=1"
)
LEFT = Remaining(BRACES, Reason.OVERRIDDEN, "An override holds it.", Source("package.json", 49), "--bump-pins")
CHANGES = Change("node_modules/tiny", "tiny", None, "1.0.0"), bump("6.28.0", *UNDICI), bump("1.2.5", PARSER)
PLAN = Plan(
    "documented",
    commands=(DOCUMENTED.value,),
    changes=CHANGES,
    upgrades=(upgrade(CHANGES[2], is_direct=True), upgrade(CHANGES[1], CHANGES[0], through=("jsdom",))),
    files=(FileChange("package-lock.json", b'{\n  "undici": "6.27.0"\n}\n', b'{\n  "undici": "6.28.0"\n}\n'),),
    fixed=(*UNDICI, PARSER),
    remaining=(LEFT,),
)
PLANNED = Report(
    Status.PLANNED,
    Exit.ADVISORIES,
    projects=(SHOP,),
    rules=RuleSet((DOCUMENTED, EXCLUDED)),
    audited=True,
    findings=(PARSER, *UNDICI, BRACES),
    alternatives=(
        Alternative("documented", DOCUMENTED.value, "", SCRIPT, chosen=True),
        Alternative("generic", "npm audit fix", "would add 646 packages, most for apps/desktop: refused", refused=True),
    ),
    plan=PLAN,
    suggestion=Suggestion(
        'safefix audit --bump-pins --test "npm test"',
        (upgrade(bump("2.0.2", BRACES), kind=UpgradeKind.PIN),),
        (BRACES,),
        test="npm test",
    ),
    estimate=ESTIMATE,
)
BARE = replace(
    PLANNED, projects=(SINGLE,), rules=RuleSet(), alternatives=(), plan=replace(PLAN, strategy="minimal", commands=())
)
APPLIED = replace(PLANNED, status=Status.APPLIED, notes=("`safefix undo` reverts it.",))
REFUSAL = Refusal(
    RefusalCode.EXCLUDED_WORKSPACE,
    "npm audit fix would install apps/desktop, which the project keeps out.",
    (COMMENT,),
    "646 packages, 410 MB to download and 810 MB on disk",
    "safefix run -- npm audit fix --workspace web --workspace ui-tui --include-workspace-root=false",
    'Pass --allow apps/desktop, or add "exclude apps/desktop" to disable-rules if the rule is a misreading.',
)
REFUSED = replace(
    PLANNED,
    status=Status.REFUSED,
    exit_code=Exit.REFUSED,
    command="run",
    alternatives=(),
    suggestion=None,
    plan=replace(PLAN, strategy="command", commands=("npm audit fix",)),
    estimate=Estimate(
        295 * MB,
        810 * MB,
        exact=False,
        unknown=("the install script of node-pty", "the size of left-pad@1.3.0"),
        usages=(
            Usage(
                Filesystem("/srv/data", 8 * GB, 1500 * MB, 900), ("project",), GB, 810 * MB, 850 * MB, 1200 * MB, 40_000
            ),
            replace(USAGE, roles=("cache", "temp"), upper_bytes=410 * MB),
        ),
        script_downloads=(ELECTRON,),
    ),
    refusals=(
        REFUSAL,
        Refusal(
            RefusalCode.LOW_DISK,
            "/srv/data has 1.5 GB free, and would be 700 MB short.",
            override="Pass --min-free 300MB.",
        ),
    ),
)
FAILED = Report(
    Status.INCOMPLETE, Exit.NOT_PLANNED, projects=(SHOP,), error="https://mirror.invalid/ answered the audit with 405"
)
DAMAGE = (
    Damage("node_modules/undici", "undici", "3 files are missing"),
    Damage("node_modules/.tiny-x1", "tiny", "a leftover"),
)
DAMAGED = Report(Status.PLANNED, Exit.ADVISORIES, "verify", projects=(SINGLE,), damage=DAMAGE)
JINJA = finding("jinja2", "3.1.2", "eeee", "unknown", via=("shop-api",), lockfile="uv.lock")
BANNED = Rule(RuleKind.FORBID_FLAG, "--force", (Source("README.md", 7, "Never use --force."),), frozenset({"npm"}))
FORCED = Rule(RuleKind.COMMAND, "npm audit fix --force", (Source("docs/old.md", 3, "npm audit fix --force"),))
BROUGHT = finding("tiny", "1.0.0", "ffff", "low")
LOCKED_JINJA = replace(bump("3.1.6", JINJA), on_disk=False)
RISKS = (
    Risk(RiskKind.NEW_INSTALL_SCRIPT, Release("tiny", "1.0.0")),
    Risk(RiskKind.YOUNG, Release("undici", "6.28.0"), "2031-03-01"),
    Risk(RiskKind.DEPRECATED, Release("tiny", "1.0.0"), "Use **another**"),
)
FAILING = upgrade(
    bump("4.0.0", BRACES),
    kind=UpgradeKind.MAJOR,
    test=SuiteOutcome(False, "FAIL expands\n```\n  TypeError: no function"),
)
TESTED = replace(
    BARE,
    status=Status.APPLIED,
    suggestion=None,
    tests=SuiteRuns("npm test", 5),
    plan=replace(
        BARE.plan,
        upgrades=(*(replace(each, test=SuiteOutcome(True)) for each in PLAN.upgrades), FAILING),
        remaining=(Remaining(BRACES, Reason.TESTS_FAILED, "`npm test` fails with brace-expansion 4.0.0."),),
    ),
)
EVERYTHING = replace(
    PLANNED,
    projects=(SHOP, Overview("shop-api", "uv", "uv.lock", True, (".",), (), ("dev",))),
    rules=RuleSet(
        (DOCUMENTED, FORCED, EXCLUDED, BANNED),
        conflicts=(RuleConflict(BANNED, FORCED, "npm audit fix --force uses a flag that is forbidden"),),
        hints=(Hint(Source("NOTES.md", 2, "Be careful with audits."), "it names no command"),),
        disabled=(Rule(RuleKind.FORBID_FIX, "", (Source("NOTES.md", 9, "No fixes on Fridays."),)),),
        warnings=("safefix.toml records a rule that README.md no longer has",),
        skipped=("docs/huge.md is too large to read",),
    ),
    findings=(*PLANNED.findings, JINJA),
    out_of_scope=(finding("electron", "30.0.0", "gggg"),),
    ignored=(
        Ignored(finding("esbuild", "0.21.0", "hhhh"), Ignore("GHSA-hhhh", "No dev server", (), date(2031, 3, 1))),
    ),
    plan=replace(
        PLAN,
        changes=(*PLAN.changes, LOCKED_JINJA),
        upgrades=(
            upgrade(CHANGES[2], kind=UpgradeKind.PIN, is_direct=True, link="https://code.invalid/parser/releases"),
            upgrade(LOCKED_JINJA, unknown_risks=(RiskKind.YOUNG,)),
            replace(PLAN.upgrades[1], risks=RISKS),
        ),
        edits=(Edit(Source("web/package.json", 14), "@shop/parser", "1.2.0", "1.2.5"),),
        breaks=(Break("tiny", "tiny leaves its declared range", Source("web/package.json", 15)),),
        fixed=(*PLAN.fixed, JINJA),
        introduced=(BROUGHT,),
        remaining=(LEFT, Remaining(BROUGHT, Reason.NO_FIX, "No version has a fix.")),
    ),
    estimate=replace(ESTIMATE, exact=False, unknown=("the install script of tiny",), script_downloads=(ELECTRON,)),
    notes=("The project's updater restores the lockfile; `safefix audit --format patch` writes the change.",),
    warnings=("the ignore of GHSA-zzzz-2222-3333 expired on 2020-01-31",),
)


def large(changes=300, packages=40):
    fixed = [finding(f"fixed-{n}", "1.0.0", f"f{n:03}") for n in range(30)]
    left = [finding(f"held-{n % packages:02}", "2.0.0", f"h{n:03}", "moderate") for n in range(packages * 5 // 2)]
    others = [Change(f"node_modules/p{n}", f"p{n}", "1.0.0" if n % 3 else None, "1.1.0") for n in range(changes - 30)]
    bumps = [bump("1.0.1", item) for item in fixed]
    plan = Plan(
        "minimal",
        changes=(*others, *bumps),
        upgrades=(upgrade(bumps[0], *others), *map(upgrade, bumps[1:-1]), upgrade(bumps[-1], is_direct=True)),
        fixed=tuple(fixed),
        remaining=tuple(Remaining(item, Reason.NO_FIX, "No version has a fix.") for item in left),
    )
    return replace(BARE, findings=(*fixed, *left), plan=plan, suggestion=None)


SAMPLES = {
    "clean": Report(Status.CLEAN, Exit.CLEAN, projects=(SINGLE,), audited=True),
    "planned": PLANNED,
    "applied": APPLIED,
    "tested": TESTED,
    "refused": REFUSED,
    "nothing-fixable": replace(BARE, findings=(BRACES,), plan=Plan("minimal", remaining=(LEFT,)), estimate=Estimate()),
    "lockfile-only": replace(
        BARE, projects=(replace(SHOP, installed=False),), estimate=replace(ESTIMATE, hypothetical=True)
    ),
    "failed-audit": FAILED,
    "failed-plan": replace(
        BARE,
        status=Status.INCOMPLETE,
        exit_code=Exit.NOT_PLANNED,
        plan=None,
        suggestion=None,
        estimate=None,
        error="npm failed:\nERESOLVE",
    ),
    "rolled-back": replace(
        BARE, status=Status.ROLLED_BACK, exit_code=Exit.ROLLED_BACK, error="npm install failed: ENOSPC"
    ),
    "undo": Report(
        Status.APPLIED,
        Exit.CLEAN,
        "undo",
        projects=(SINGLE,),
        plan=Plan(
            "undo",
            changes=(
                Change("node_modules/undici", "undici", "6.28.0", "6.27.0"),
                Change("node_modules/tiny", "tiny", "1.0.0", None),
            ),
        ),
    ),
    "verify-sound": Report(Status.CLEAN, Exit.CLEAN, "verify", projects=(SINGLE,)),
    "verify-damaged": DAMAGED,
    "verify-repaired": replace(
        DAMAGED,
        status=Status.APPLIED,
        exit_code=Exit.CLEAN,
        plan=Plan("repair", changes=(Change("node_modules/undici", "undici", "6.27.0", "6.27.0"),)),
        estimate=ESTIMATE,
    ),
    "everything": EVERYTHING,
    "large": large(),
}
