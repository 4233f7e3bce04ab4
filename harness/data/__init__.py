"""File -> table -> audit -> folds -> the arrays that every library gets."""
