"""Scores the rule reader on whole public repositories: python -m benchmarks.rules_score CHECKOUTS

CHECKOUTS holds a folder OWNER+NAME for each repository of repositories.json, at the commit that it names. The labels
are model-labelled: `must` is clearly stated, `may` is defensible, and any other rule is invented.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from safefix.managers.discovery import find_projects
from safefix.model.settings import Settings
from safefix.rules.reader import read_rules


def unordered(labels):
    """By a form in which the order of flags does not matter."""
    return {tuple(sorted(label.split())): label for label in labels}


def score(entry, checkouts):
    folder = checkouts / entry["repo"].replace("/", "+") / entry.get("dir", ".")
    rules = read_rules(find_projects(folder), Settings())
    enforced, proposed = (unordered(rule.label for rule in each) for each in (rules.rules, rules.proposals))
    must, labelled = unordered(entry["must"]), unordered(entry["must"] + entry["may"])
    invented = [label for key, label in enforced.items() if key not in labelled]
    missed = [label for key, label in must.items() if key not in enforced | proposed]
    if invented or missed:
        print(f"{entry['repo']}: missed {missed}, invented {invented}")
    commands = sum(label.startswith("command") for label in invented)
    return {
        "repositories": 1,
        "stated rules": len(must),
        "enforced": len(must.keys() & enforced.keys()),
        "enforced or proposed": len(must) - len(missed),
        "invented constraints": len(invented) - commands,
        "invented commands": commands,
        "idle proposals": len(proposed.keys() - labelled.keys()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    checkouts, total = parser.parse_args().checkouts, Counter()
    for entry in json.loads(Path(__file__).with_name("repositories.json").read_bytes()):
        total.update(score(entry, checkouts))
    print(", ".join(f"{name} {count}" for name, count in total.items()))
