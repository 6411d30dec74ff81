"""The runtimes and agents that call safefix."""
