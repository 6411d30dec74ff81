"""Merges the layers into the effective settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from safefix.model.choice import Explained, Layer, SettingValue
from safefix.model.rule import Rule, RuleKind, Source
from safefix.model.settings import Ignore, Settings
from safefix.model.units import Threshold
from safefix.settings.layers import WrittenSetting, read_layers
from safefix.settings.options import OPTIONS, Option, ProjectMay, Shape

_MACHINE = (Layer.USER, Layer.HERMES_ROOT, Layer.HERMES_PROFILE)
_WHY_HELD_BACK = {
    ProjectMay.TIGHTEN: "a project's file cannot loosen this machine's limit",
    ProjectMay.SUGGEST: "a project's file cannot choose where your audit goes",
    ProjectMay.NOTHING: "a project's file cannot set this",
}


def load_settings(root: Path, flags: Mapping[str, object]) -> Settings:
    """`flags` has kebab-case keys, with values as they are typed or as a file would have them."""
    written = list(read_layers(root, flags))
    explained = {setting.key: setting for setting in _explain(written)}
    names = {field.name for field in fields(Settings)}
    values: dict[str, Any] = {
        OPTIONS[key].field: s.value for key, s in explained.items() if OPTIONS[key].field in names
    }
    values["omit"] = frozenset(values["omit"])
    values["rules"] = tuple(rule for kind in RuleKind for rule in _rules(kind, explained[kind].choices))
    values["ignores"] = tuple(
        replace(choice.value, source=choice.source)
        for choice in explained["ignore"].choices
        if isinstance(choice.value, Ignore)
    )
    strongest = {key: setting.choices[-1] for key, setting in explained.items() if OPTIONS[key].shape is Shape.ONE}
    values["from_project"] = {key: each.source for key, each in strongest.items() if each.layer is Layer.PROJECT}
    users = {each.key: each.whole.value for each in written if each.whole.layer is not Layer.PROJECT}
    values["users_advisories"] = users.get("advisories") if "advisories" in values["from_project"] else None
    return Settings(**values, is_osv_users="osv-url" in users)


def explain_settings(root: Path, flags: Mapping[str, object]) -> tuple[Explained, ...]:
    """Every setting, with the layers that gave it its value."""
    return _explain(list(read_layers(root, flags)))


def _explain(written: Sequence[WrittenSetting]) -> tuple[Explained, ...]:
    # Leave to send private names was given for the server that the user knows.
    is_private = any(w.key == "osv-private" and w.whole.value and w.whole.layer is not Layer.PROJECT for w in written)
    options = OPTIONS | ({"osv-url": replace(OPTIONS["osv-url"], project_may=ProjectMay.NOTHING)} if is_private else {})
    return tuple(_merge(option, [w for w in written if w.key == option.key]) for option in options.values())


def _merge(option: Option, written: Sequence[WrittenSetting]) -> Explained:
    if option.shape is not Shape.ONE:
        return _merge_lists(option, written if option.shape is Shape.GROWING_LIST else written[-1:])
    default = getattr(Settings(), option.field, False)
    built_in = SettingValue(default[0] if isinstance(default, tuple) else default, Layer.BUILT_IN)
    holding, held_back = _limit_project(option, [built_in, *(w.whole for w in written)])
    values = tuple(choice.value for choice in holding)
    why = _WHY_HELD_BACK[option.project_may] if held_back else ""
    return Explained(option.key, values if isinstance(default, tuple) else values[0], holding, held_back, why)


def _merge_lists(option: Option, written: Sequence[WrittenSetting]) -> Explained:
    items = tuple(item for w in written for item in w.items)
    nothing = written[-1].whole if written else SettingValue((), Layer.BUILT_IN)
    return Explained(option.key, tuple(dict.fromkeys(item.value for item in items)), items or (nothing,))


def _limit_project(
    option: Option, choices: Sequence[SettingValue]
) -> tuple[tuple[SettingValue, ...], tuple[SettingValue, ...]]:
    """The choices that hold, and those that are held back."""
    strongest = choices[-1]
    if strongest.layer is not Layer.PROJECT or option.project_may is ProjectMay.SET:
        return (strongest,), ()
    below = next(choice for choice in reversed(choices) if choice.layer is not Layer.PROJECT)
    if option.project_may is ProjectMay.NOTHING or (
        option.project_may is ProjectMay.SUGGEST and below.layer in _MACHINE
    ):
        return (below,), (strongest,)
    if below.layer not in _MACHINE or _is_as_strict(strongest.value, below.value):
        return (strongest,), ()
    if _is_as_strict(below.value, strongest.value):
        return (below,), (strongest,)
    # A size and a share: which is stricter depends on the filesystem.
    return (below, strongest), ()


def _is_as_strict(limit: Any, other: Any) -> bool:
    if isinstance(limit, Threshold):
        return (limit.size or 0) >= (other.size or 0) and (limit.percent or 0) >= (other.percent or 0)
    return bool(limit >= other if isinstance(limit, bool) else limit <= other)


def _rules(kind: RuleKind, choices: Sequence[SettingValue]) -> Iterator[Rule]:
    sources: dict[str, list[Source]] = {}
    for choice in choices:
        if choice.source and choice.value:
            sources.setdefault(choice.value if isinstance(choice.value, str) else "", []).insert(0, choice.source)
    return (Rule(kind, value, tuple(dict.fromkeys(found))) for value, found in sources.items())
