"""The project's own manifests and settings."""
