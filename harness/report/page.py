"""Writes report.html, one file that needs no network and runs no script, and its figures."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.analysis import wording
from harness.analysis.rules import Trial
from harness.report.blocks import Chart, Gaps, Heatmap, Lines
from harness.report.charts import draw
from harness.report.colours import library_colour
from harness.report.outline import outline_of
from harness.run.stored import StoredRun, replace_file

# Past this, figures are linked from figures/ so that the page stays under 3 MB.
_INLINE_BYTES = 2_000_000
_NUMERIC = re.compile(r"(under )?[-+]?\d|n/a$|$")


class _Figures:
    """Draws each chart once, for both its file and the page."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.inlined = 0
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, chart: Chart, name: str) -> Markup:
        svg = draw(chart, name)
        replace_file(self.folder / f"{name}.svg", svg)
        self.inlined += len(svg)
        if self.inlined > _INLINE_BYTES:
            return Markup('<img src="figures/{}.svg" alt="{}">').format(name, chart.title)
        # matplotlib has escaped the text. Its group ids would repeat from figure to figure.
        body = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg ") + len("<svg ") :])
        return Markup('<svg role="img" aria-label="{}" ').format(chart.title) + Markup(body)


def write_report(stored: StoredRun, folder: str | Path) -> Path:
    """Write report.html and figures/ into `folder`, and return the page's path."""
    templates = Environment(
        loader=PackageLoader("harness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        figure=_Figures(Path(folder) / "figures"),
        trial_chart=_trial_chart,
        library_colour=library_colour,
        words=wording,
    )
    templates.tests.update(
        numeric=lambda text: bool(_NUMERIC.match(text)) and len(text) < 40,
        narrow=lambda chart: isinstance(chart, Heatmap) and len(chart.errors.columns) <= 5,
    )
    page = Path(folder) / "report.html"
    template = templates.get_template("report.html")
    replace_file(page, template.render(outline=outline_of(stored), meta=stored.meta))
    return page


def _trial_chart(trial: Trial) -> Chart:
    if trial.line is None:
        return Gaps(trial.title, trial.gaps)
    x_label, y_label = str(trial.line.index.name), str(trial.line.name)
    log_x = x_label != "depth"
    line = {y_label: trial.line}
    return Lines(trial.title, x_label, y_label, line, log_x, from_zero=log_x, short=True)
