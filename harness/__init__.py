"""Fair comparisons of gradient boosters."""
