"""Planning, for which Yarn is never run: it cannot resolve without installing."""
