"""Hermes Agent seen from outside: its profiles, and setting the plugin up in them."""
