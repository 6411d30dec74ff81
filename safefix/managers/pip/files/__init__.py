"""Requirements files: finding, reading and writing them."""
