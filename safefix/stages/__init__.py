"""The steps of a fix. None imports another: the pipeline orders them."""
