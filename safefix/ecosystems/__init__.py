"""What managers of one ecosystem share: versions, registries and archives."""
