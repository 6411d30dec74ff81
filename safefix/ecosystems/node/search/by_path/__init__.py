"""The layout of a lockfile that gives each copy of a package a path in `node_modules`."""
