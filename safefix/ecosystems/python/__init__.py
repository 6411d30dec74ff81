"""Python packages, whichever manager installs them."""
