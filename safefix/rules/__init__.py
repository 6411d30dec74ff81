"""Reads the commands and constraints that a project documents."""
