"""Stored results -> statistics -> findings. Pure functions."""
