"""Frozen records, and pure functions on them."""
