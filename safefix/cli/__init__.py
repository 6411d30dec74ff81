"""Argument parsing, with a small module for each command."""
