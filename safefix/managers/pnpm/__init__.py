"""pnpm 10 and later."""

PROGRAMS = ("pnpm", "pn")
