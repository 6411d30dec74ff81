"""Changing `node_modules`, and what that costs."""
