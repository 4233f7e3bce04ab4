"""The progress bar. It goes to standard error, so that a run's output can be piped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn


class Display:
    """Shows how a run is going, or nothing when `visible` is false."""

    def __init__(self, visible: bool) -> None:
        self._visible = visible
        # Rich's notebook bar needs ipywidgets; a notebook redraws a terminal's line without them.
        self._console = Console(
            stderr=True,
            quiet=not visible,
            markup=False,
            highlight=False,
            force_jupyter=False,
            force_terminal=Console().is_jupyter or None,
        )
        self._explained_wait = False

    @contextmanager
    def bar(self, label: str, total: int, done: int) -> Iterator[Callable[[int], None]]:
        """Yield a function that advances a new bar."""
        if done:
            self._console.print(f"{label}: {done} of {total} are already in this folder.")
        parts = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        hidden = not self._visible or done == total
        bar = Progress(
            *parts,
            console=self._console,
            disable=hidden,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        with bar:
            task = bar.add_task(label, total=total, completed=done)
            yield lambda steps: bar.advance(task, steps)

    def explain_wait(self) -> None:
        """Say once why nothing seems to move."""
        if not self._explained_wait:
            self._explained_wait = True
            self._console.print(
                "Warming up. A library's first use may compile its code, which is then cached. "
                "No timing includes this."
            )
