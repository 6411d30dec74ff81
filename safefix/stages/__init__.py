"""The steps of a fix. None imports another: the commands order them."""
