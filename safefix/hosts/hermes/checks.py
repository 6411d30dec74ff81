"""Doctor's rows for Hermes: what a profile lacks because it inherits nothing from the root."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from safefix.model.check import Check, Health, Topic
from safefix.model.errors import InputError
from safefix.model.units import listed
from safefix.system.hermes_home import DEFAULT_PROFILE, Profile, all_profiles
from safefix.system.text import read_bytes

if TYPE_CHECKING:
    from safefix.hosts.hermes.config import Key, Values

_STORES = {
    "MEMORY.md": ("memory_char_limit", "memory_enabled"),
    "USER.md": ("user_char_limit", "user_profile_enabled"),
}
_ENTRY_BREAK = "\n§\n"
_NEARLY_FULL = 0.9
# Hermes 0.19's own values, by the end of their keys. Its setup may write them all out at the root.
_BUILT_IN: dict[tuple[str, ...], object] = {
    ("memory_char_limit",): 2200,
    ("user_char_limit",): 1375,
    ("write_approval",): False,
    ("transient_retries",): 2,
    ("download_timeout",): 30,
    ("timeout",): 30,
    **{(name,): True for name in ("memory_enabled", "user_profile_enabled", "enabled")},
    **{(task, "timeout"): 60 for task in ("profile_describer", "goal_judge", "monitor")},
    **{(task, "timeout"): 120 for task in ("vision", "compression", "triage_specifier", "background_review")},
    **{(task, "timeout"): 900 for task in ("moa_reference", "moa_aggregator")},
    ("memory_query_rewrite", "timeout"): 8,
    ("kanban_decomposer", "timeout"): 180,
    ("web_extract", "timeout"): 360,
    ("curator", "timeout"): 600,
}


def profile_checks() -> Iterator[Check]:
    """Nothing where there is no Hermes."""
    if not (profiles := all_profiles()):
        return
    # Imported late, to spare every other machine the YAML parser.
    from safefix.hosts.hermes.config import read_values, values_in
    from safefix.hosts.hermes.presence import hermes_has_safefix, why_guard_is_off

    is_importable, at_root = hermes_has_safefix(), {}
    with suppress(InputError):
        at_root = read_values(profiles[0].config)
    for profile in profiles:
        try:
            values = values_in(profile)
        except InputError as error:
            yield _guard(profile, str(error), "Correct that file, then run `safefix hook install hermes`.")
            continue
        yield _guard(profile, why_guard_is_off(profile, values, is_importable), "Run `safefix hook install hermes`.")
        if profile.name != DEFAULT_PROFILE:
            yield from _lost_settings(profile, values, at_root)
        yield from _full_stores(profile, values, at_root)


def _guard(profile: Profile, why_off: str, remedy: str) -> Check:
    if not why_off:
        return Check(Topic.GUARD, Health.OK, f"The guard is on in Hermes profile {profile.name}.", subject=profile.name)
    message = f"The guard is off in Hermes profile {profile.name}: {why_off}."
    return Check(Topic.GUARD, Health.WARNING, message, remedy, profile.name)


def _is_built_in(key: "Key", value: object) -> bool:
    return value in ("", "auto", []) or value == _BUILT_IN.get(key[-2:], _BUILT_IN.get(key[-1:]))


def _lost_settings(profile: Profile, values: "Values", at_root: "Values") -> Iterator[Check]:
    """A key that the profile sets itself is a choice, not the trap. Values are not shown: some are API keys."""
    for group in ("memory", "auxiliary"):
        lost = [key for key in at_root if key[0] == group and key not in values and not _is_built_in(key, at_root[key])]
        if lost:
            names = listed([".".join(key) for key in lost], 6)
            message = f"Set at the Hermes root, but profile {profile.name} has the built-in value: {names}."
            remedy = f"Profiles inherit nothing. Repeat what should hold in {profile.config}."
            yield Check(Topic.PROFILE_SETTINGS, Health.NOTE, message, remedy, profile.name)


def _full_stores(profile: Profile, values: "Values", at_root: "Values") -> Iterator[Check]:
    for name, (setting, switch) in _STORES.items():
        path, key = profile.home / "memories" / name, ("memory", setting)
        if not os.path.isfile(path) or values.get(("memory", switch)) is False:
            continue
        try:
            used = _characters(read_bytes(path).decode("utf-8-sig", errors="replace"))
            limit = int(values.get(key, _BUILT_IN[(setting,)]))
        except (InputError, TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else f"memory.{setting} is not a number"
            message = f"{name} of Hermes profile {profile.name} was not measured: {cause}."
            yield Check(Topic.MEMORY, Health.NOTE, message, "Correct that.", profile.name)
            continue
        if used >= _NEARLY_FULL * limit and used:
            state = "full, so additions fail" if used >= limit else "nearly full"
            message = f"{name} of Hermes profile {profile.name} is {state}: {used:,} of {limit:,} characters."
            if key not in values and isinstance(wanted := at_root.get(key), int) and wanted != limit:
                message += f" The root's limit of {wanted:,} does not hold there."
            remedy = f"Raise memory.{setting} in {profile.config}, or remove entries."
            yield Check(Topic.MEMORY, Health.NOTE, message, remedy, profile.name)


def _characters(text: str) -> int:
    """As Hermes counts them."""
    entries = (entry.strip() for entry in text.replace("\r\n", "\n").split(_ENTRY_BREAK))
    return len(_ENTRY_BREAK.join(dict.fromkeys(filter(None, entries))))
