"""Package managers, each behind the protocols in `protocol`."""
