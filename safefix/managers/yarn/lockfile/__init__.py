"""yarn.lock: reading it, writing it, and its graph."""
