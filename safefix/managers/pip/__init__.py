"""pip, and the requirements files that it installs."""

PROGRAMS = ("pip", "pip3", "pip-audit", "pip_audit")
