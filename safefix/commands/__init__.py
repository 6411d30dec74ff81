"""One flow for each command. The flows order the stages, and hand each one the results of those before it."""
