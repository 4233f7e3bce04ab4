"""Suite -> plan of cells -> workers -> store."""
