"""Stories that run offline with the real package managers, and the loopback registry that serves them."""
