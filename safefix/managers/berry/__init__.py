"""Yarn 3 and 4, which their makers call Berry. Their projects are Yarn's, and `yarn/manager.py` sends them here."""
