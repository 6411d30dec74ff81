"""Where a run's advisories come from. A project's files may add a source, and never take the user's away."""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from safefix.managers.roles import Manager
from safefix.model.finding import Advisory, AdvisorySource, ChosenSource, PartialSource, merge_answers
from safefix.model.project import Release
from safefix.model.settings import Settings
from safefix.system.connection import public_address


class AdvisoryIndex:
    """Asks its source about each release once."""

    def __init__(self, source: AdvisorySource, notes: Iterable[str] = ()) -> None:
        self._source, self.notes = source, tuple(notes)
        self._known: dict[Release, tuple[Advisory, ...]] = {}
        self._asking = threading.Lock()

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        with self._asking:
            if unasked := [release for release in dict.fromkeys(releases) if release not in self._known]:
                self._known |= {**dict.fromkeys(unasked, ()), **self._source.lookup(unasked)}
        return {release: found for release in releases if (found := self._known[release])}

    def gaps(self) -> list[str]:
        return self._source.gaps() if isinstance(self._source, PartialSource) else []


def open_index(manager: Manager, settings: Settings) -> AdvisoryIndex:
    source, chosen, notes = _source(manager, settings), settings.from_project, []
    uses_osv = manager.kind.ecosystem.uses_osv
    if "advisories" in chosen:
        is_beside = bool(settings.users_advisories) or (uses_osv and settings.is_osv_users)
        name = settings.advisories.name if settings.advisories else ""
        notes.append(f"The advisories {'also ' * is_beside}come from {name}, which {chosen['advisories']} chooses.")
        if is_beside:
            source = _Both([_source(manager, replace(settings, advisories=settings.users_advisories)), source])
    elif uses_osv and "osv-url" in chosen and not settings.advisories:
        notes.append(f"The advisories come from {public_address(settings.osv_url)}, which {chosen['osv-url']} chooses.")
    elif isinstance(source, ChosenSource) and (address := source.chosen_by_project()):
        notes.append(f"The advisories come from {address}, which the project's settings choose.")
    return AdvisoryIndex(source, notes)


def _source(manager: Manager, settings: Settings) -> AdvisorySource:
    files = settings.advisories
    return manager.kind.ecosystem.advisory_files(files) if files else manager.advisory_service(settings)


class _Both:
    def __init__(self, sources: Sequence[AdvisorySource]) -> None:
        self._sources = sources

    def lookup(self, releases: Collection[Release]) -> Mapping[Release, tuple[Advisory, ...]]:
        return merge_answers(reversed([source.lookup(releases) for source in self._sources]))

    def gaps(self) -> list[str]:
        return [gap for source in self._sources if isinstance(source, PartialSource) for gap in source.gaps()]
