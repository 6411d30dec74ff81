"""Settings, registries and credentials, as pnpm reads them."""
