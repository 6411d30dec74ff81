"""One module for each file format: load it, find the line of a value, and edit it in place."""
