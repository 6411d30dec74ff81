"""Scores the rule reader on labelled cases: python -m benchmarks.rules_score tests/rules/cases/*.yaml"""

import argparse
import json
import tempfile
from pathlib import Path

import yaml

from safefix.managers.discovery import find_projects
from safefix.model.settings import Settings
from safefix.rules.reader import read_rules

_LOCKFILES = {
    "npm": "package-lock.json",
    "pnpm": "pnpm-lock.yaml",
    "yarn": "yarn.lock",
    "bun": "bun.lock",
    "uv": "uv.lock",
}


def load_cases(path):
    return yaml.load(Path(path).read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def write_project(root, files, workspaces=(), manager="npm"):
    """A project with these files. A manifest among them is added to the one that the project needs."""
    files, members = dict(files), list(workspaces)
    made = {_LOCKFILES[manager]: ""}
    if manager == "uv":
        head = '[project]\nname = "{}"\nversion = "1.0.0"\n'
        made |= {f"{folder}/pyproject.toml": head.format(f"demo-{Path(folder).name}") for folder in members}
        table = f"[tool.uv.workspace]\nmembers = {json.dumps(members)}\n"
        made["pyproject.toml"] = head.format("demo") + table + files.pop("pyproject.toml", "")
    else:
        made |= {f"{folder}/package.json": json.dumps({"name": f"@demo/{Path(folder).name}"}) for folder in members}
        manifest = {"name": "demo", "workspaces": members, **json.loads(files.pop("package.json", "{}"))}
        made["package.json"] = json.dumps(manifest, indent=2)
        if manager == "pnpm":
            made["pnpm-workspace.yaml"] = f"packages: {json.dumps(members)}\n" + files.pop("pnpm-workspace.yaml", "")
    for name, content in (made | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def read_case(case, root):
    """The labels of the rules that are expected, and of those that are read. The order of flags does not matter."""
    write_project(root, case["files"], case.get("workspaces", ()), case.get("manager", "npm"))
    read = [rule.label for rule in read_rules(find_projects(root), Settings()).rules]
    return [{" ".join(sorted(label.split())): label for label in labels} for labels in (case.get("rules", ()), read)]


def score(path):
    exact, decoys = [], []
    for case in load_cases(path):
        with tempfile.TemporaryDirectory() as folder:
            expected, read = read_case(case, Path(folder))
        exact.append(expected.keys() == read.keys())
        decoys += [] if expected else [not read]
        if not exact[-1]:
            missed, invented = (
                [a[key] for key in a.keys() - b.keys()] for a, b in ((expected, read), (read, expected))
            )
            print(f"  {case['id']}: missed {missed}, invented {invented}")
    print(f"{path}: exact {sum(exact)}/{len(exact)}; decoys left alone {sum(decoys)}/{len(decoys)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    for cases in parser.parse_args().sets:
        score(cases)
