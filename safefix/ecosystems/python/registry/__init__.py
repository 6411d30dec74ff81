"""What is published: metadata, archives and advisories."""
