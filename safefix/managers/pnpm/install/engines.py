"""The engines without which pnpm would not install."""

from collections.abc import Iterator
from dataclasses import replace

from safefix.ecosystems.node.project.engines import dev_engines, strict_engines
from safefix.ecosystems.node.project.manifest import Manifest, manifest_path, table, text_of
from safefix.managers.pnpm.context import PnpmContext
from safefix.managers.pnpm.names import package_id
from safefix.model.graph import Origin
from safefix.model.plan import Target
from safefix.model.project import ROOT


def engine_problems(context: PnpmContext, target: Target) -> Iterator[str]:
    files, version = context.read_files(), context.program.version
    machine = replace(context.machine, tools={**context.machine.tools, "pnpm": version})
    manifests = context.declared(files).manifests
    own = {manifest_path(f): manifests[f] for f in sorted(target.graph.workspaces_among(target.wanted) | {ROOT})}
    for label, manifest in own.items():
        spec = text_of(table(manifest, "engines"), "pnpm")
        if spec and not machine.fits_engines({"engines": {"pnpm": spec}}):
            yield f"{label} needs pnpm {spec}, and this is {version}."
    if context.major >= 11:
        yield from dev_engines(machine, _binding_runtimes(context, manifests[ROOT]), "pnpm")
    if context.settings.is_on("engine-strict"):
        # pnpm skips an optional package that does not fit.
        required = {key for key in target.wanted if "optional" not in target.graph.packages[key].only_for}
        lockfile = context.lockfile(files)
        for snapshot, key in context.linker.keys(lockfile).items():
            own |= {package_id(snapshot): lockfile.packages[package_id(snapshot)]} if key in required else {}
        for package in (target.graph.packages[key] for key in sorted(required & target.written)):
            if package.origin is Origin.REGISTRY and str(package.release) not in own:
                own[str(package.release)] = context.registry.any_manifest(package.release)
        yield from strict_engines(context.machine, own, "engineStrict")


def _binding_runtimes(context: PnpmContext, manifest: Manifest) -> Manifest:
    """Unlike npm, pnpm stops only where it is told to."""
    written = table(manifest, "devEngines").get("runtime") or table(manifest, "engines").get("runtime")
    runtimes = [each for each in (written if isinstance(written, list) else [written]) if isinstance(each, dict)]
    on_fail = context.settings.text("runtime-on-fail")
    binding = [each for each in runtimes if each.get("name") == "node" and (on_fail or each.get("onFail")) == "error"]
    return {"devEngines": {"runtime": [{**each, "onFail": "error"} for each in binding]}}
