"""bun.lock: reading it, laying it out, and writing it."""
