"""Changing what is installed, and what that costs."""
