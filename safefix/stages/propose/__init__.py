"""From a resolved lockfile to a proposal: what changes, what is installed, and whether that is sound."""
