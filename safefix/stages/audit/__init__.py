"""Finds the advisories of a lockfile and of the installed packages."""
