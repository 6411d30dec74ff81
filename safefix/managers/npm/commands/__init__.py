"""npm's command lines, and the program that runs them."""
