"""One interface over every booster."""
