"""Loads the layers of settings."""
