"""Reads and writes pnpm's lockfile."""
