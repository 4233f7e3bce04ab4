"""The verdict, as printed at the end of a run."""

import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from harness.analysis.wording import bounds, count, number, printable
from harness.report.blocks import Section, Table
from harness.report.outline import Chapter, outline_of
from harness.report.questions.libraries import libraries
from harness.run.stored import StoredRun

_LONGEST_UNWRAPPED = 14


def print_summary(stored: StoredRun, console: Console) -> None:
    """Print the answers. Everything goes through `Text`, so no name is read as markup."""
    outline = outline_of(stored)
    console.print()
    console.print(_text(outline.question, "dim"))
    for chapter in outline.chapters:
        if not outline.opens_with_chapter:
            console.print()
            console.print(_text(chapter.evidence.name, "underline"))
        _print_chapter(chapter, console)
    for section in outline.overall:
        _print_answer(section, console)
    if outline.left_out.rows and not any(chapter.verdict for chapter in outline.chapters):
        console.print(_grid(outline.left_out))


def _print_chapter(chapter: Chapter, console: Console) -> None:
    console.print(_text(chapter.headline, "bold"))
    if verdict := chapter.verdict:
        pick, error = verdict.pick, verdict.error
        interval = f" (95%: {bounds(error)})" * error.bounded
        baselines = "".join(f"; {m} {number(b.mean)}" for m, b in verdict.baselines.items())
        line = (
            f"{pick['library']}, {pick.place}, {count(pick.rounds, 'round')}, "
            f"{pick.loss} loss: test {chapter.evidence.metric} "
            f"{number(error.mean)}{interval}{baselines}."
        )
        console.print(_text(line))
        if chapter.kind == "compare" and (section := libraries(chapter.evidence, verdict)):
            console.print(_grid(section.tables[0]))
            for reason in verdict.cost_reasons():
                console.print(_text(reason))
    for caution in chapter.cautions:
        console.print(_text(f"! {caution}", "yellow"))


def _print_answer(section: Section, console: Console) -> None:
    console.print()
    console.print(_text(section.question, "dim"))
    console.print(_text(section.answer, "bold"))


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, *cells in zip(table.header, *table.rows, strict=True):
        # A narrow terminal wraps the phrases and keeps the numbers whole.
        needed = max(map(len, [*cells, *name.split()]))
        short = needed <= _LONGEST_UNWRAPPED
        header = Text("\n").join(map(_text, textwrap.wrap(name, max(needed, 1))))
        grid.add_column(header, overflow="fold", no_wrap=short)
    for index, row in enumerate(table.rows):
        grid.add_row(*map(_text, row), style="bold" if index == table.highlight else "")
    return grid


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)
