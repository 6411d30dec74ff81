"""What npm, pnpm and their kin share."""
