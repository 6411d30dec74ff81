"""Yarn."""

PROGRAMS = ("yarn", "yarnpkg", "yarn-audit-fix")
