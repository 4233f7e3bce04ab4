"""The page and the terminal summary survive any legal run, and keep users' text as text."""

import io
import re
import shutil
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright
from rich.console import Console

from harness.report import page as page_module
from harness.report.colours import library_colour
from harness.report.page import write_report
from harness.report.terminal import print_summary
from harness.run.stored import load_run, save_run

NAMES = ("<script>alert(1)</script>", r"$\frac{a$ [/bold]", "价格 السعر", "a\x1b[2J\x00&{{ b }}")
BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
SMALL = {"libraries": ("ours", "xgboost"), "etas": (0.1, 0.2), "depths": (3, 6)}
TEN = ["data", "libraries", "grid", "rounds", "overfitting", "losses", "cost", "features"]
TEN += ["failures", "more-data"]


def failing(when):
    blank = dict.fromkeys(["best_rounds", "valid_error", "valid_loss", "test_error", "n_train"])
    failure = blank | {"status": "failed", "reason": "it crashed"}
    return lambda cell: failure if when(cell) else {}


ODD_RUNS = {
    "one of everything": {"libraries": ("ours",), "etas": (0.1,), "depths": (3,), "folds": 1},
    "two folds, no timings": {"folds": 2, "seconds": None, "studies": True, "noise": 0.2},
    "native": {"change": lambda _: {"native": True, "fidelity": "approximate"}},
    "one library fails": {"change": failing(lambda cell: cell["library"] == "ours")},
    "one fold fails": {"change": failing(lambda c: c["fold"] == 1 and c["depth"] == 3)},
    "all fail": {"change": failing(lambda _: True), "seconds": None},
    "perfect fits": {"error": lambda _: 0.0, "studies": True, "gain": (0, 0, 0, 0)},
    "tiny units": {"error": lambda cell: 1e-14 * cell["depth"]},
    "a third party's library": {"libraries": ("ours", "_mine")},
}


def summary_of(run):
    console = Console(file=io.StringIO(), width=200)
    print_summary(run, console)
    return console.file.getvalue()


def words_of(path):
    return unescape(re.sub(r"<style.*?</style>|<[^>]*>", " ", path.read_text("utf-8"), flags=re.S))


@pytest.fixture(scope="module")
def full_run(simulate):
    facts = {
        "suspected_leaks": [NAMES[0]],
        "target": {"name": NAMES[1]},
        "findings": [{"kind": "identifier", "column": NAMES[3], "message": f"{NAMES[3]} is an id"}],
    }
    return simulate(studies=True, features=NAMES, datasets=(NAMES[0],), facts=facts)


@pytest.fixture(scope="module")
def report(full_run, tmp_path_factory):
    return write_report(full_run, tmp_path_factory.mktemp("report"))


def test_the_verdict_comes_first_and_then_the_ten_questions(report):
    sections = re.findall(r'<section[^>]* id="([^"]*)"', report.read_text("utf-8"))
    assert sections == ["verdict", *TEN, "rules", "diagnoses"]
    assert report.stat().st_size < 3_000_000


def test_the_page_and_the_terminal_give_the_stored_error(report, full_run):
    cells = full_run.results.query("library == 'xgboost' and eta == 0.05 and depth == 3")
    for text in (words_of(report), summary_of(full_run)):
        assert "A tie on accuracy. Use xgboost: it is the cheapest." in text
        assert f"{cells.test_error.mean():.2f}" in text


def test_every_figure_is_also_a_valid_file_with_names_as_text(report):
    files = list((report.parent / "figures").glob("*.svg"))
    assert len(files) == report.read_text("utf-8").count("<figure>") > len(TEN)
    texts = {text for file in files for text in ElementTree.parse(file).getroot().itertext()}
    assert {NAMES[1], NAMES[2]} <= texts


def test_a_library_has_one_colour_in_every_figure(report):
    for name in ("libraries-1", "cost-1", "cost-2"):
        figure = (report.parent / "figures" / f"{name}.svg").read_text("utf-8")
        assert all(library_colour(library) in figure for library in ("ours", "xgboost", "lightgbm"))


def test_names_are_not_markup_in_the_terminal(simulate):
    text = summary_of(simulate(datasets=NAMES[1::2], **SMALL))
    assert NAMES[1] in text
    assert "\x1b" not in text


def test_a_rebuilt_report_is_the_same_file(simulate, tmp_path):
    run = simulate(**SMALL)
    first = write_report(run, tmp_path).read_bytes()
    save_run(run, tmp_path)
    assert write_report(load_run(tmp_path), tmp_path).read_bytes() == first


@pytest.mark.parametrize("name", ODD_RUNS)
def test_any_legal_run_gets_a_report(simulate, tmp_path, name):
    run = simulate(**SMALL | ODD_RUNS[name])
    page, summary = words_of(write_report(run, tmp_path)), summary_of(run)
    assert ("No verdict" in page) == ("No verdict" in summary) == (name == "all fail")
    assert ("it crashed" in page) == ("fail" in name)
    assert not re.search(r"\b(nan|inf|None\b(?! that))", page + summary)


def test_a_run_over_several_datasets_has_ranks(simulate, tmp_path):
    run = simulate(
        lambda c: 10 + (c["library"] == "ours"), datasets=("a", "b"), kind="eta", **SMALL
    )
    assert "xgboost won most often, with a win rate of 100%" in words_of(
        write_report(run, tmp_path)
    )


def test_figures_past_the_size_limit_are_linked(simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "_INLINE_BYTES", 20_000)
    html = write_report(simulate(**SMALL), tmp_path).read_text("utf-8")
    linked = re.findall(r'<img src="([^"]*)"', html)
    assert linked
    assert all((tmp_path / name).is_file() for name in linked)


def test_a_run_of_timings_alone_reports_speed(simulate, tmp_path):
    run = simulate(kind="speed", **SMALL)
    page = words_of(write_report(replace(run, results=run.results[:0]), tmp_path))
    assert "xgboost fits fastest; ours, the next, takes 3.0 times as long." in page


@pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome on PATH")
def test_in_a_browser(report, tmp_path):
    alone = shutil.copy(report, tmp_path / "forwarded.html")
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone.as_uri())
        assert (problems, requests) == ([], [alone.as_uri()])
        assert page.locator("script").count() == 0
        assert NAMES[0] in page.locator("#verdict").inner_text()

        page.emulate_media(media="print")
        assert page.locator("pre").first.evaluate("code => code.checkVisibility()")

        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 360, "height": 700})
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        cut_off = page.evaluate("""[...document.querySelectorAll('svg text')].filter(text => {
            const a = text.getBoundingClientRect(), b = text.closest('svg').getBoundingClientRect();
            return a.left < b.left - 2 || a.right > b.right + 2 || a.top < b.top - 2;
        }).map(text => text.textContent)""")
        assert cut_off == []
