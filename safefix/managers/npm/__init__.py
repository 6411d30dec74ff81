"""npm 10 and later."""

PROGRAMS = ("npm",)
