"""The ranges that the project declares."""
