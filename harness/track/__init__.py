"""Regression tracking over commits."""
