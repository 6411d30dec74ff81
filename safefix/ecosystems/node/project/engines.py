"""The engines that a manager would insist on, so that a fix is refused before it starts."""

from collections.abc import Iterator, Mapping

from safefix.ecosystems.node.machine import NodeMachine
from safefix.ecosystems.node.project.manifest import Manifest, table, text_of
from safefix.ecosystems.node.versions import satisfies


def strict_engines(machine: NodeMachine, manifests: Mapping[str, Manifest], setting: str) -> Iterator[str]:
    """`manifests` are by the names to show. `setting` is the one that makes their `engines` binding."""
    for label, manifest in manifests.items():
        for engine, spec in table(manifest, "engines").items():
            if not machine.fits_engines({"engines": {engine: spec}}):
                yield f"{label} needs {engine} {spec}, this is {machine.version_of(engine)}, and {setting} is on."


def dev_engines(machine: NodeMachine, manifest: Manifest, manager: str) -> Iterator[str]:
    """Each field lists alternatives. Where none holds, the last one says whether that is an error."""
    names = {"runtime": "node", "packageManager": manager, **machine.traits}
    for field, written in table(manifest, "devEngines").items():
        options = [each for each in (written if isinstance(written, list) else [written]) if isinstance(each, dict)]
        name = names.get(field)
        if not name or not options or options[-1].get("onFail", "error") in ("ignore", "warn"):
            continue
        version = machine.version_of(name) or ""
        specs = (text_of(each, "version") for each in options if each.get("name") == name)
        if not any(not spec or not version or satisfies(version, spec, with_prereleases=True) for spec in specs):
            wanted = " or ".join(f"{text_of(each, 'name')} {text_of(each, 'version')}".strip() for each in options)
            yield f"devEngines in package.json asks for {wanted}, and this is {f'{name} {version}'.strip()}."
