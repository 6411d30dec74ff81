"""What the indexes offer and what they withhold, as far as safefix can ask them itself."""

from safefix.ecosystems.python.registry.index import WITHHOLDING, IndexPage, read_page
from safefix.ecosystems.python.registry.wheels import WheelReader
from safefix.managers.uv.context import UvContext
from safefix.managers.uv.lockfile.parse import Entry, Place
from safefix.managers.uv.lockfile.wheels import sdist_of, wheel_for
from safefix.managers.uv.settings.access import hidden_login
from safefix.model.errors import NetworkError, PlanError
from safefix.model.project import Release


class Indexes:
    def __init__(self, context: UvContext) -> None:
        self._context = context
        self._pages: dict[tuple[str, Place], IndexPage] = {}
        self._probed: set[Release] = set()
        self.withheld: dict[Release, str] = {}
        """For each release that planning could not get, a clause that says why."""

    def page(self, entry: Entry) -> IndexPage:
        return self.page_at(entry.name, entry.place)

    def page_at(self, name: str, place: Place) -> IndexPage:
        if (name, place) not in self._pages:
            self._pages[name, place] = self._read_page(name, place.address)
        return self._pages[name, place]

    def _read_page(self, name: str, address: str) -> IndexPage:
        context = self._context
        unlisted = f"the versions of {name} cannot be listed"
        if setting := context.config.index_proxy:
            raise PlanError(f"safefix does not follow {setting}, so {unlisted}")
        is_flat = any(index.is_flat and index.is_at(address) for index in context.indexes)
        index = address if "://" in address else str(context.root / address)
        try:
            return read_page(context.client, index, name, is_flat=is_flat)
        except NetworkError as error:
            if error.status not in (401, *WITHHOLDING):
                raise
            # A PlanError lets uv's own fix be tried.
            if setting := hidden_login(context.config):
                raise PlanError(f"{error}; safefix takes no login from {setting}, so {unlisted}") from error
            if error.status == 401:
                advice = "Give the index a login with 'uv auth login' or UV_INDEX_NAME_USERNAME and _PASSWORD"
                raise PlanError(f"{error}; {unlisted}. {advice}") from error
            return IndexPage(problem=f"the index answers HTTP {error.status} for the page of {name}")

    def is_unlisted(self, entry: Entry) -> bool:
        try:
            page = self.page(entry)
        except (NetworkError, PlanError):
            return False
        if entry.parsed_version not in page.listed:
            self.withheld[entry.release] = page.problem or f"the index no longer lists {entry.name} {entry.version}"
        return entry.parsed_version not in page.listed

    def is_withheld(self, entry: Entry) -> bool:
        """Tries the archive: where an index serves metadata files, uv would not find out before the install."""
        context = self._context
        archive = wheel_for(entry, context.machine, context.root) or sdist_of(entry, context.root)
        can_ask = not context.config.index_proxy and not hidden_login(context.config)
        if archive and can_ask and entry.release not in self._probed:
            if (status := WheelReader(context.client).status_of(archive)) in WITHHOLDING:
                self.record_refusal(entry.release, status)
            self._probed.add(entry.release)
        return entry.release in self.withheld

    def record_refusal(self, release: Release, status: int) -> None:
        self.withheld[release] = f"the index answers HTTP {status} for the archive of {release.name} {release.version}"
