"""The edits that turn the plugin on or off in every profile."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from safefix.hosts import hermes_plugin
from safefix.hosts.edits import FileEdit, Setup, content_of
from safefix.hosts.hermes.config import managed_config, parse_config, read_values
from safefix.hosts.hermes.presence import NAME, hermes_has_safefix, plugin_folder
from safefix.hosts.hermes_plugin.host import LAUNCHER_FILE, LAUNCHER_FORMAT
from safefix.hosts.launcher import safefix_argv
from safefix.hosts.reversal import before_install
from safefix.model.errors import InputError
from safefix.system.formats.yaml_file import with_entries, without_item
from safefix.system.hermes_home import Profile, all_profiles, hermes_root
from safefix.system.text import Style, decode

_ENABLED, _DISABLED = ("plugins", "enabled"), ("plugins", "disabled")
_OWN_TEXT = " ".join((*_ENABLED, *_DISABLED, "-", NAME))


def install() -> Setup:
    needs_folder = not hermes_has_safefix()
    setup = _in_every_profile(lambda profile: [*_folder_edits(profile, needs_folder), _enabling(profile.config)])
    overlay = read_values(managed_config())
    if NAME not in str(overlay.get(_ENABLED, NAME)) or NAME in str(overlay.get(_DISABLED, "")):
        setup.problems.append(f"{managed_config()}: its plugin lists overrule every profile's; enable {NAME} there")
    return setup


def uninstall() -> Setup:
    return _in_every_profile(lambda profile: [_disabling(profile.config), *_folder_removal(profile)])


def _in_every_profile(edits_for: Callable[[Profile], list[FileEdit]]) -> Setup:
    if not (profiles := all_profiles()):
        raise InputError(f"{hermes_root()}: no Hermes home here; run Hermes once, or set HERMES_HOME")
    setup = Setup()
    for profile in profiles:
        try:
            setup.edits += edits_for(profile)
        except InputError as error:
            setup.problems.append(f"profile {profile.name} is left as it is: {error}")
    return setup


def _plugin_files() -> dict[str, bytes]:
    source = Path(hermes_plugin.__file__).parent
    launcher = json.dumps({"format": LAUNCHER_FORMAT, "argv": safefix_argv()}) + "\n"
    copies = {file.name: file.read_bytes() for file in sorted(source.iterdir()) if file.suffix in (".py", ".yaml")}
    return {LAUNCHER_FILE: launcher.encode(), **copies}


def _is_ours(folder: Path) -> bool:
    return (folder / LAUNCHER_FILE).is_file()


def _folder_edits(profile: Profile, is_needed: bool) -> list[FileEdit]:
    """A copy that is there is kept current even when it is not needed: an update of Hermes may remove safefix."""
    folder = plugin_folder(profile)
    if not is_needed and not _is_ours(folder):
        return []
    if not _is_ours(folder) and any(folder.glob("*.*")):
        raise InputError(f"{folder}: holds a plugin that safefix did not write")
    files = _plugin_files().items()
    return [FileEdit(folder / name, content_of(folder / name), data, is_users=False) for name, data in files]


def _folder_removal(profile: Profile) -> list[FileEdit]:
    folder = plugin_folder(profile)
    files = [*folder.glob("__pycache__/*.pyc"), *(folder / name for name in reversed(_plugin_files()))]
    return [FileEdit(file, content_of(file), None, is_users=False) for file in files] if _is_ours(folder) else []


def _enabling(path: Path) -> FileEdit:
    before = content_of(path)
    return FileEdit(path, before, _with_plugin(before, path, is_on=True), own_text=_OWN_TEXT)


def _disabling(path: Path) -> FileEdit:
    present = content_of(path)
    return FileEdit(path, present, _with_plugin(before_install(path, present), path, is_on=False), own_text=_OWN_TEXT)


def _with_plugin(data: bytes | None, path: Path, *, is_on: bool) -> bytes | None:
    others, enabled, disabled = _split(parse_config(data or b"", path), path)
    wanted_off = [name for name in disabled if name != NAME or not is_on]
    wanted_on = [name for name in enabled if name != NAME or is_on]
    wanted_on = [NAME, *wanted_on] if is_on and NAME not in enabled else wanted_on
    if (wanted_on, wanted_off) == (enabled, disabled):
        return data
    style = Style.of(data or b"")
    try:
        edited = without_item(decode(data or b""), _DISABLED if is_on else _ENABLED, NAME)
        edited = with_entries(edited, _ENABLED, [NAME], style.newline) if is_on and NAME not in enabled else edited
        is_right = _split(parse_config(style.encode(edited), path), path) == (others, wanted_on, wanted_off)
    except (InputError, yaml.YAMLError, ValueError):
        is_right = False
    if not is_right:
        verb = "enable" if is_on else "disable"
        raise InputError(f"{path}: cannot be edited without changing more; run 'hermes plugins {verb} {NAME}' there")
    return style.encode(edited)


def _split(document: dict[Any, Any], path: Path) -> tuple[str, list[Any], list[Any]]:
    """Everything else in the file, then the two lists."""
    plugins = document.get("plugins") or {}
    lists = [plugins.get(key[1]) or [] for key in (_ENABLED, _DISABLED)] if isinstance(plugins, dict) else [None]
    if not all(isinstance(each, list) for each in lists):
        raise InputError(f"{path}: plugins.enabled and plugins.disabled must be lists")
    others = {key: value for key, value in document.items() if key != "plugins"}
    options = {key: value for key, value in plugins.items() if ("plugins", key) not in (_ENABLED, _DISABLED)}
    return repr((others, options)), lists[0] or [], lists[1] or []
