"""The commands that follow this project's own commits, which need no table."""

from harness.track.gate import gate
from harness.track.history import track as track_history

__all__ = ["gate", "track_history"]
