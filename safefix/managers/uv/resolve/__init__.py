"""Plans a fix, in a scratch copy."""
