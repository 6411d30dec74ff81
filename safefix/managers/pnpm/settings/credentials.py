"""The ways to give a token that pnpm has and npm has not."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from safefix.ecosystems.node.project.manifest import table
from safefix.ecosystems.node.project.npmrc import NpmrcLayer
from safefix.managers.pnpm.settings.routes import is_route, route_key
from safefix.model.errors import InputError, PlanError
from safefix.system import process
from safefix.system.connection import public_address

_UNSCOPED = ("_authToken", "_auth", "username", "_password", "tokenHelper")
_HELPER_SECONDS = 60


def _prefix(address: str) -> str:
    return f"{address.partition(':')[2].rstrip('/')}/:"


def scoped(layer: NpmrcLayer) -> NpmrcLayer:
    """A credential that names no registry is for the one that its own file names."""
    address = "".join(layer.get("registry", [])[-1:])
    pinned = {_prefix(address) + key: layer[key] for key in _UNSCOPED if key in layer and address}
    return {**pinned, **layer}


def unused(layers: Sequence[NpmrcLayer]) -> list[str]:
    keys = (key for layer in layers for key in layer if re.fullmatch("//.*:(ca|cafile|cert|key)", key))
    return [
        f"safefix does not use the {key.rpartition(':')[2]} that is set for {public_address(f'https:{key}')}. "
        "It reads cafile for all registries, and certfile and keyfile for one"
        for key in dict.fromkeys(keys)
    ]


def from_variable(environ: Mapping[str, str], declared: Sequence[NpmrcLayer], errors: list[str]) -> NpmrcLayer:
    text = environ.get("pnpm_config__auth") or environ.get("PNPM_CONFIG__AUTH") or "null"
    try:
        document = json.loads(text)
    except ValueError:
        document = text
    return from_document(document, "pnpm_config__auth", declared, errors)


def from_document(document: object, label: str, declared: Sequence[NpmrcLayer], errors: list[str]) -> NpmrcLayer:
    """`_auth`, which gives each scope its token and its registry at once. `declared` are the other layers."""
    if document is None:
        return {}
    entries = document if isinstance(document, dict) else {"": None}
    rows = [(address, scope) for address in entries for scope in table(entries, address) or [""]]
    layer: NpmrcLayer = {}
    for address, scope in rows:
        token = table(table(entries, address), scope).get("authToken")
        if not address.startswith(("http://", "https://")) or not scope.startswith("@") or not isinstance(token, str):
            errors.append(f'{label}: expected {{"ADDRESS": {{"@" or "@scope": {{"authToken": "TOKEN"}}}}}}')
            return {}
        layer[_prefix(address) + ("" if scope == "@" else f"{scope}:") + "_authToken"] = [token]
        layer |= {} if scope == "@" else {route_key(scope): [address]}
    routes = {key: v[-1].rstrip("/") for each in reversed(declared) for key, v in each.items() if is_route(key) and v}
    # A token for a scope's registry does not make that the default one, and of several the declared one stays.
    taken = {address for key, address in routes.items() if key.startswith("@") and key not in layer}
    defaults = [address for address, scope in rows if scope == "@" and address.rstrip("/") not in taken]
    is_kept = len(defaults) > 1 and "registry" in routes
    return layer | ({"registry": defaults[-1:]} if defaults and not is_kept else {})


def from_helper(helper: str, environ: Mapping[str, str], major: int) -> str:
    """The `Authorization` header. pnpm 10 takes the output as all of it."""
    program, *arguments = [helper] if os.path.isfile(helper) else helper.split()
    path = program if os.path.isabs(program) else process.find_program(program, environ.get("PATH"))
    if path is None:
        raise InputError(f"tokenHelper: {program} is not on PATH")
    try:
        done = process.run([path, *arguments], cwd=Path(path).parent, env=environ, timeout=_HELPER_SECONDS)
    except PlanError as error:
        raise InputError(f"tokenHelper: {error}") from error
    token = done.stdout.strip()
    if done.code or not (token.isascii() and token.isprintable() and token):
        raise InputError(f"tokenHelper: {program} {f'exited with {done.code}' if done.code else 'printed no token'}")
    return token if major < 11 or re.match("[A-Za-z]+ ", token) else f"Bearer {token}"
