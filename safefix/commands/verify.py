"""`safefix verify`: find damaged packages, and reinstall just those."""

from safefix.commands.auditing import read_project_rules
from safefix.commands.job import Job
from safefix.commands.opening import open_project
from safefix.commands.repair import inspect_trees, repair_trees
from safefix.commands.reporting import reporting
from safefix.model.report import Report
from safefix.model.rule import RuleSet
from safefix.system.scratch import scratch_folder


def verify(job: Job, *, repair: bool) -> Report:
    with reporting("verify") as report, open_project(job, report) as (root, _), scratch_folder() as scratch:
        rules = read_project_rules(job, root, report) if repair else RuleSet()
        trees = inspect_trees(job, root, rules, scratch, report)
        if not trees:
            report.note("Nothing is installed, so there is nothing to verify.")
        report.add(damage=tuple(each for tree in trees for each in tree.damage))
        if repair:
            repair_trees(job, report, trees)
    return report.finish()
