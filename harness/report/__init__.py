"""Findings -> figures, HTML and the terminal summary."""
