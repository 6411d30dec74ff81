"""Bun's command lines, and its program."""
