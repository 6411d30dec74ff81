"""uv."""

PROGRAMS = ("uv", "pip-audit")
