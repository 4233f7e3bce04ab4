"""Users' files and frames -> a typed Table. docs/tables.md states the rules."""

from harness.data.reading.names import find_column
from harness.data.reading.options import ReadOptions
from harness.data.reading.read import read_table

__all__ = ["ReadOptions", "find_column", "read_table"]
