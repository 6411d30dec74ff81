"""Fix dependency advisories within a project's documented rules and the disk's limits."""

__version__ = "0.1.0"
__all__ = ["Check", "Diagnosis", "Health", "Topic", "doctor"]

# The guard starts before every command of an agent, so this module imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from safefix.hosts.api import Check, Diagnosis, Health, Topic, doctor
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'safefix' has no attribute {name!r}")
        from safefix.hosts import api

        return getattr(api, name)
