"""The search for safe versions."""
