"""Bun."""

PROGRAMS = ("bun",)
