"""What is installed: in `node_modules`, or as zips in a cache."""
