"""Fix dependency advisories within a project's documented rules and the disk's limits."""

__version__ = "0.1.0"
