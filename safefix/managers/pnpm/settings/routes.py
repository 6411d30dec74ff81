"""The `registries` setting: which registry serves each scope, and each prefix such as `work:`.

A route is a key of a layer, spelled as in .npmrc: `registry` and `@scope:registry`, and for a prefix `work:registry`.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from safefix.ecosystems.node.project.manifest import strings, table
from safefix.ecosystems.node.project.npmrc import NpmrcLayer
from safefix.system.connection import public_address

BUILT_IN = ("gh", "npmjs", "@jsr")
"""The prefixes and scopes that pnpm has a registry for without being told."""
_SETTINGS = ("registry", "registries", "namedRegistries", "registrySupportsTimeField")
_SERVER_TYPES = (None, "npm", "artifactory", "pnpr")


def is_route(key: str) -> bool:
    return key == "registry" or (key.endswith(":registry") and not key.startswith("//"))


def route_key(scope_or_prefix: str) -> str:
    return "registry" if scope_or_prefix in ("@", "default") else f"{scope_or_prefix}:registry"


def read_routes(written: Mapping[str, Any], label: str, errors: list[str], expand: Callable[[str], str]) -> NpmrcLayer:
    """Adds to `errors` whatever speaks of registries and is not understood."""
    unknown = [key for key in written if "registr" in key.lower() and key not in _SETTINGS and not is_route(key)]
    unknown += [key for key in _SETTINGS[1:3] if not isinstance(written.get(key), dict | None)]
    unknown += ["registry"] if not isinstance(written.get("registry"), str | None) else []
    routes: dict[str, str] = {}
    for prefix, address in table(written, "namedRegistries").items():
        routes |= {route_key(prefix): address} if isinstance(address, str) else {}
        unknown += [] if isinstance(address, str) else [f"namedRegistries.{prefix}"]
    for key, entry in table(written, "registries").items():
        place = f"registries[{public_address(key)}]"
        if isinstance(entry, str) and (key == "default" or key.startswith("@")):
            routes[route_key(key)] = entry
        elif not isinstance(entry, dict):
            unknown.append(place)
        elif fields := list(_unknown_fields(entry)):
            unknown += [f"{place}.{name}" for name in fields]
        else:
            routes |= {route_key(each): key for each in (*entry.get("scopes", ()), entry.get("prefix")) if each}
    errors += [f"{label}: safefix does not understand {name}, so a package's registry is unknown" for name in unknown]
    return {key: [expand(address)] for key, address in routes.items()}


def _unknown_fields(entry: Mapping[str, Any]) -> Iterator[str]:
    for name, value in entry.items():
        understood = {
            "scopes": strings(value) == value and all(scope.startswith("@") for scope in strings(value)),
            "prefix": isinstance(value, str) and not value.startswith("@") and value != "default",
            "serverType": value in _SERVER_TYPES,
            "supportsTimeField": True,
        }
        if not understood.get(name):
            yield name


def server_types(written: Mapping[str, Any]) -> dict[str, str]:
    """By a registry's address, with its last slash."""
    entries = table(written, "registries")
    return {f"{key.rstrip('/')}/": str(table(entries, key).get("serverType")) for key in entries}
