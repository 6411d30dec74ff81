"""The layout of a lockfile that gives each version its dependencies, wherever its copies lie."""
