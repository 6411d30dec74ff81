"""Small projects for the rule reader."""

import json
from pathlib import Path

_LOCKFILES = {
    "npm": "package-lock.json",
    "pnpm": "pnpm-lock.yaml",
    "yarn": "yarn.lock",
    "bun": "bun.lock",
    "uv": "uv.lock",
}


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
