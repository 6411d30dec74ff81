"""Changing the virtual environment, and what that costs."""
