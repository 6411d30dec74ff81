"""Settings, registries and credentials, as uv reads them."""
