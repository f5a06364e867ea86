"""A cell's image: its recipe, its content hash, its sources and its conda-forge packages."""
