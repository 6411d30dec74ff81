"""Decides what a passage says of the commands, flags and workspaces that it names."""
