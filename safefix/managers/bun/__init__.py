"""Bun, whose projects safefix reads rules from, and does not fix."""

PROGRAMS = ("bun",)
