"""yarn.lock: reading it, and its graph. Yarn itself writes it."""
