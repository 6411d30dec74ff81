"""Loosens, rewrites and compares a project's declared ranges, for any manager."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from safefix.model.change import Break, Edit, UpgradeKind
from safefix.model.declaration import Declaration, DeclarationKind, Declarations, Versioning
from safefix.model.errors import InputError
from safefix.model.project import Files, KeyPath, Release
from safefix.model.resolution import Request, Resolution
from safefix.model.rule import Source
from safefix.system.formats import cite, edited, format_of


def source_of(files: Files, declaration: Declaration) -> Source:
    return cite(files, declaration.file, declaration.place)


def rewritten(files: Files, specs: Mapping[Declaration, str]) -> Files:
    """Every other byte of each file stays as it is. With no spec, it is the very same `files`."""
    changed = {
        file: edited(file, files[file], {each.place: spec for each, spec in specs.items() if each.file == file})
        for file in {declaration.file for declaration in specs}
    }
    return {**files, **changed} if changed else files


def loosened_ranges(role: Declarations, candidates: Iterable[Declaration], request: Request) -> dict[Declaration, str]:
    """The wider ranges that `--bump-pins` and `--allow-major` let a search look through."""
    settings, ranges = request.settings, {}
    for each in candidates if settings.bump_pins or settings.allow_major else ():
        locked = role.locked_for(each, request.files, request.graph)
        is_major = settings.allows_major(each.name) or (locked is not None and settings.allows_major(locked.name))
        may_cross = is_major and request.bounds.may_edit(each.name, UpgradeKind.MAJOR)
        may_raise = (is_major or settings.bump_pins) and request.bounds.may_edit(each.name, UpgradeKind.PIN)
        is_own = each.kind is DeclarationKind.OVERRIDE and (each.name, each.spec) in request.own_overrides
        if (may_cross or may_raise) and each.kind is not DeclarationKind.PEER and not is_own:
            ranges[each] = role.versioning.loosened(each, locked, across_majors=may_cross)
    return {each: spec for each, spec in ranges.items() if spec}


def outgrown_ranges(
    versioning: Versioning, loosened: Iterable[Declaration], chosen: Iterable[tuple[Declaration, Release]]
) -> dict[Declaration, str]:
    """The new spec of each loosened declaration that does not allow a version which the search chose for it."""
    by_place, outside = {(each.file, each.place): each for each in loosened}, dict[Declaration, list[str]]()
    for declaration, release in chosen:
        if (written := by_place.get((declaration.file, declaration.place))) and not versioning.allows(written, release):
            outside.setdefault(written, []).append(release.version)
    return {each: versioning.admitting(each, max(found, key=versioning.sort_key)) for each, found in outside.items()}


def compare(role: Declarations, before: Resolution, after: Resolution) -> tuple[tuple[Edit, ...], tuple[Break, ...]]:
    """What a plan changes in the project's declarations, and which of its changes are breaking."""
    edits, breaks = [], []
    for was, now in _pairs(role.read(before.files), role.read(after.files)):
        either = was or now
        assert either
        old, new = (each and role.versioning.range_of(each) for each in (was, now))
        if found := _break(role, (was, now), before, after):
            breaks.append(replace(found, source=source_of((before if was else after).files, either)))
        if (was and was.spec) != (now and now.spec):
            # A place in a list can shift, so there the new one is cited.
            cited = now if now and (not was or isinstance(now.place[-1], int)) else either
            source = source_of((after if cited is now else before).files, cited)
            edits.append(Edit(source, either.name if was and now else label_of(either), old, new))
    return tuple(edits), tuple(breaks)


_Pair = tuple[Declaration | None, Declaration | None]


def _pairs(old: Sequence[Declaration], new: Sequence[Declaration]) -> Iterator[_Pair]:
    """A place in a list can shift, so there a declaration is known by its name, and first of all by its text."""

    def identity(each: Declaration) -> Hashable:
        return each.file, each.name, tuple(key for key in each.place if isinstance(key, str) and key != ".")

    unpaired: dict[Hashable, list[Declaration]] = {}
    for each in new:
        unpaired.setdefault(identity(each), []).append(each)
    texts = {(identity(each), each.spec) for each in old}
    for was in old:
        options = unpaired.get(identity(was), [])
        same = (each for each in options if each.spec == was.spec)
        now = next(same, None) or next((each for each in options if (identity(each), each.spec) not in texts), None)
        if now:
            options.remove(now)
        yield was, now
    yield from ((None, now) for options in unpaired.values() for now in options)


def label_of(declaration: Declaration) -> str:
    """An override goes by its key, and a nested one by those above it too."""
    if declaration.kind is not DeclarationKind.OVERRIDE:
        return declaration.name
    is_nested = declaration.place[0] == "overrides" and declaration.file.endswith(".json")
    return ">".join(str(key) for key in declaration.place[1 if is_nested else -1 :] if key != ".")


def _break(role: Declarations, pair: _Pair, before: Resolution, after: Resolution) -> Break | None:
    was, now = pair
    if now and not was and now.kind in (DeclarationKind.OVERRIDE, DeclarationKind.CONSTRAINT):
        return _new_override(role, now, before, after)
    if (either := was or now) is None or either.kind is DeclarationKind.OVERRIDE:
        return _override_break(role.versioning, pair)
    name, versioning = either.name, role.versioning
    if not was or not now:
        verb = "removed from" if was else "added to"
        is_unused = either.kind is DeclarationKind.CATALOG
        return None if is_unused else Break(name, f"{name} is {verb} {either.file}", is_upgrade=False)
    old, new = role.locked_for(was, before.files, before.graph), role.locked_for(now, after.files, after.graph)
    if not old or not new or (old == new and was.spec == now.spec):
        return None
    is_downgrade = versioning.sort_key(new.version) < versioning.sort_key(old.version)
    # A lockfile that was out of step has to move, and the manifest's author has asked for that.
    if is_downgrade and versioning.allows(was, old) and was.kind in (DeclarationKind.DEPENDENCY, DeclarationKind.PEER):
        return Break(name, f"{name} is downgraded from {old.version} to {new.version}", is_upgrade=False)
    if was.spec != now.spec and not versioning.allows(was, new):
        return _step(versioning, was, versioning.describe_leaving(was, new.version), old.version, new.version)
    return None


def _override_break(versioning: Versioning, pair: _Pair) -> Break | None:
    was, now = pair
    if was and now and was.spec != now.spec:
        what = f"{was.name}: its override {was.spec} becomes {now.spec}"
        return _step(versioning, was, what, versioning.floor_of(was), versioning.floor_of(now))
    return Break(was.name, f"the override {label_of(was)} is removed", is_upgrade=False) if was and not now else None


def _new_override(role: Declarations, override: Declaration, before: Resolution, after: Resolution) -> Break:
    versioning, staying = role.versioning, {package.release for package in after.graph.packages.values()}
    edges = role.overridden(after.files, before.graph).get(override, ())
    replaced = [before.graph.packages[e.target].version for p, e in edges if e.target and p.release in staying]
    new = versioning.floor_of(override)
    old = min(replaced, key=versioning.sort_key, default=new)
    what = f"{override.name}: a new override, {label_of(override)}, holds it at {versioning.range_of(override)}"
    step = _step(versioning, override, what, old, new)
    # Below a new parent, the old lockfile does not tell which version gives way.
    level = "any" if step.crosses_major or not replaced else "compatible"
    return replace(step, kind=UpgradeKind.OVERRIDE, option=f"--overrides {level}")


def _step(versioning: Versioning, declaration: Declaration, description: str, old: str, new: str) -> Break:
    name, is_upgrade = declaration.name, versioning.sort_key(new) >= versioning.sort_key(old)
    is_major = versioning.is_major_step(declaration, old, new)
    if is_major or not versioning.loosened(declaration, Release(name, old), across_majors=False):
        return Break(name, description, None, is_upgrade, is_major, UpgradeKind.MAJOR, f"--allow-major {name}", new)
    return Break(name, description, None, is_upgrade, is_major, UpgradeKind.PIN, "--bump-pins", new)


def edits_only_ranges(role: Declarations, file: str, before: bytes, after: bytes) -> bool:
    """Whether a manifest's change keeps to what `compare` shows: no script, and no setting."""

    def rest(data: bytes) -> object:
        document = format_of(file).load(data, file)
        for place in list(role.editable(file, document)):
            _remove(document, place)
        return document

    try:
        return rest(before) == rest(after)
    except InputError:
        return False


def _remove(document: object, place: KeyPath) -> None:
    """With the tables that it leaves empty."""
    if isinstance(document, dict) and place[0] in document:
        if place[1:]:
            _remove(document[place[0]], place[1:])
        if not place[1:] or document[place[0]] == {}:
            del document[place[0]]
