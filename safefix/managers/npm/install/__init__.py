"""Prices, installs and inspects a target."""
