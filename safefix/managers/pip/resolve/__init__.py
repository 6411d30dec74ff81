"""Planning, for which pip is never run: even its dry run can run build code."""
