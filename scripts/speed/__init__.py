"""The speed benchmark: `python -m scripts.speed --help`. docs/speed.md has the method."""
