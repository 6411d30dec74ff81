"""What a run stores for a later one: saved plans and the undo record."""
