"""Yarn's command lines, and its program."""
