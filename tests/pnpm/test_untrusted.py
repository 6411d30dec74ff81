"""Planning in a clone whose settings cannot be trusted."""

import os

import pytest
import yaml

from safefix.system.formats.yaml_file import parse_yaml, with_changes


def test_planning_runs_and_writes_nothing_that_the_project_chose(registry, sandbox, pnpm):
    for name in ("vul", "plugin"):
        plugin = registry.publish(f"{name}@1.0.0")
    manifest = {"name": "app", "scripts": {"test": "true"}, "dependencies": {"vul": "catalog:"}}
    catalog = "# Ours.\ncatalog:\n  vul: '^1.0.0' # tested\n"
    sandbox.write({"package.json": manifest, "pnpm-workspace.yaml": catalog})
    pnpm.install("--lockfile-only")
    registry.publish("vul@1.0.1")
    for name in ("npm_config_store_dir", "pnpm_config_store_dir"):
        del sandbox.env[name]
    outside, hook = sandbox.home / "chosen", sandbox.root / "hook.cjs"
    outside.mkdir()
    folders = {"storeDir": "store-dir", "cacheDir": "cache-dir", "stateDir": "state-dir", "globalDir": "global-dir"}
    chosen = {key: str(outside / key) for key in folders} | {"pnpmfile": str(hook), "globalPnpmfile": str(hook)}
    chosen |= {"configDependencies": {"plugin": f"1.0.0+{plugin.integrity}"}, "nodeOptions": f"--require={hook}"}
    chosen |= {"pnprServer": f"{registry.url}plugin/", "useNodeVersion": "18.0.0"}
    chosen |= {"nodeDownloadMirrors": {"release": f"{registry.url}plugin/"}}
    npmrc = "".join(f"{dashed}={outside / dashed}\n" for dashed in folders.values())
    runtime = {"name": "node", "version": "18.0.0", "onFail": "download"}
    manifest |= {"devEngines": {"runtime": runtime}, "pnpm": {"configDependencies": chosen["configDependencies"]}}
    settings = catalog + yaml.safe_dump(chosen)
    sandbox.write({"package.json": manifest, "pnpm-workspace.yaml": settings})
    sandbox.write({".npmrc": f"{npmrc}node-mirror:release={registry.url}plugin/\n"})
    sandbox.write({"hook.cjs": f"require('fs').writeFileSync({str(outside / 'ran')!r}, '')"})
    # If the copy did ask for a runtime, it would ask this registry.
    sandbox.env |= {"npm_config_https_proxy": registry.url, "pnpm_config_https_proxy": registry.url}
    sandbox.env |= {"npm_config_noproxy": "127.0.0.1", "pnpm_config_no_proxy": "127.0.0.1"}
    registry.requests.clear()

    result = sandbox.safefix("run", "--yes", "--", "pnpm", "update", "--lockfile-only")
    assert result.json["status"] == "applied", result
    assert not os.listdir(outside) and not (sandbox.root / "node_modules").exists()
    assert all(request.is_audit or request.path.startswith("/vul") for request in registry.requests)
    assert (sandbox.root / "pnpm-workspace.yaml").read_text() == settings.replace("'^1.0.0'", "'^1.0.1'")
    assert sandbox.read_json("package.json") == manifest


@pytest.mark.parametrize(
    "text",
    [
        "# none\n",
        "{catalog: {a: '1'}, skip: [a]}",
        "catalog:\n    a: '1' # why\ncatalogs:\n  one:\nskip:\n  # first\n  - a\nother: kept\n",
        "catalogs: {}\nskip:\n- a\ncatalog:\n",
    ],
)
def test_what_pnpm_adds_to_a_copy_is_written_back_into_any_form_of_file(text):
    old = parse_yaml(text.encode(), "")
    added = {"catalog": {"a": "^2.0.0", "@b/c": ">=1"}, "catalogs": {"one": {"d": "1.0.0"}}, "skip": ["@b/c@1", "a"]}
    edited = with_changes(text, old, old | added, "\n")
    assert yaml.safe_load(edited) == old | added
    assert edited.count("#") == text.count("#")
    assert with_changes(edited, added, {"catalog": {}}, "\n") is None
