"""Yarn 1."""

PROGRAMS = ("yarn", "yarnpkg", "yarn-audit-fix")
