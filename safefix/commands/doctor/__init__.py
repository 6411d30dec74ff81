"""`safefix doctor`: read-only checks, under a time limit."""
