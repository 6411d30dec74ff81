"""Pure functions from what is planned to the reasons for refusing it."""
