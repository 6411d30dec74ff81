"""Reads and writes uv's lockfile."""
