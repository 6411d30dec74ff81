"""Finds the few lines of a project that can hold a rule."""
