"""What `yarn add`, `remove` and `upgrade` do to a manifest."""

from collections.abc import Callable

from safefix.ecosystems.node.project.manifest import SECTIONS, parse_manifest, table
from safefix.ecosystems.node.specs import Spec, parse_spec, split_name
from safefix.managers.yarn.commands.parse import YarnCall
from safefix.model.errors import InputError
from safefix.system.text import Style

_SECTION_FLAGS = {"dev": "devDependencies", "peer": "peerDependencies", "optional": "optionalDependencies"}


def edited_manifest(call: YarnCall, data: bytes, label: str, newest: Callable[[Spec], str]) -> bytes:
    manifest, words = parse_manifest(data, label), call.words
    everything = [name for key in SECTIONS if key != "peerDependencies" for name in table(manifest, key)]
    for name, spec in map(split_name, call.operands or (everything if words.is_on("latest") else [])):
        sections = [section for section in reversed(SECTIONS) if name in table(manifest, section)]
        if call.verb != "add" and not sections and (spec or call.verb == "remove"):
            raise InputError(f"{label}: has no dependency {name}")
        if call.verb == "remove":
            for section in sections:
                del manifest[section][name]
        elif call.verb == "add" or (sections and (spec or words.is_on("latest"))):
            flagged = [section for flag, section in _SECTION_FLAGS.items() if words.is_on(flag)]
            section = [*sections, *flagged, "dependencies"][0]
            old = table(manifest, section).get(name, "^") if call.verb == "upgrade" else "^"
            if not call.operands and parse_spec(name, old) != Spec(name, old):
                continue
            if not spec or parse_spec(name, spec).tag:
                usual = "~" if old.startswith("~") else "" if old[:1].isdigit() else "^"
                operator = "" if words.is_on("exact") else "~" if words.is_on("tilde") else usual
                spec = operator + newest(Spec(name, None, spec or "latest"))
            manifest[section] = dict(sorted({**table(manifest, section), name: spec}.items()))
    return data if manifest == parse_manifest(data, label) else Style.of(data).dump_json(manifest)
