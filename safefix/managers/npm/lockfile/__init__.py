"""Reads and writes npm's lockfile."""
