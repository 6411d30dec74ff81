"""Which package names may be sent to a public advisory service."""

from functools import cached_property

from safefix.managers.uv.context import UvContext
from safefix.managers.uv.settings.config import Index
from safefix.model.errors import AuditError, InputError


class Privacy:
    """A name is public if it comes from uv's default index. A mirror cannot be told from a private index."""

    def __init__(self, context: UvContext) -> None:
        self._context = context

    def is_public(self, name: str) -> bool:
        if sources := self._context.sources.get(name):
            return all(source is not None and self._default.is_at(source) for source in sources)
        return name in self._public_strays

    @cached_property
    def _default(self) -> Index:
        try:
            return Index(self._context.program.default_index)
        except InputError as error:
            raise AuditError(
                f"only uv can tell its public index from private ones, and {error}. "
                "Pass --osv-private to ask about every package, --advisories FILE, or --manager for another lockfile"
            ) from error

    @cached_property
    def _public_strays(self) -> set[str]:
        """Nothing records which index an unlocked package came from, so it is public only if every index is."""
        context = self._context
        locked = {source for sources in context.sources.values() for source in sources if source}
        environment = context.environment
        if environment is None or not all(map(self._default.is_at, (*locked, *(i.address for i in context.indexes)))):
            return set()
        return {each.name for each in environment.distributions() if each.is_from_index}
