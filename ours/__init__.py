"""The in-house booster."""
