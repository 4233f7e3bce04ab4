"""Which sections a run's report has. The page and the terminal both render this outline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from harness.analysis.cautions import cautions
from harness.analysis.diagnoses import Diagnosis, diagnose
from harness.analysis.evidence import Evidence, evidence_of, on_one_machine
from harness.analysis.rules import Trial, try_rules
from harness.analysis.verdict import Verdict, decide
from harness.report.blocks import Section, Table
from harness.report.questions.behaviour import failures, features, more_data
from harness.report.questions.cost import cost
from harness.report.questions.data import data
from harness.report.questions.libraries import libraries, ranks
from harness.report.questions.losses import asymmetric_cost, losses
from harness.report.questions.tuning import eta_and_depth, overfitting, rounds
from harness.report.suites import levers
from harness.report.suites.parity import parity
from harness.report.suites.speed import speed
from harness.run.stored import StoredRun

Question = Callable[[Evidence, Verdict], Section | None]

# The questions of `compare`, with what a run needs for each to have an answer.
_COMPARE: dict[Question, str] = {
    libraries: "which library is better (needs two with a usable fit)",
    eta_and_depth: "which eta and depth (needs two settings)",
    rounds: "how many rounds (needs learning curves)",
    overfitting: "",
    losses: "which loss (needs a numeric target and the side studies of ours)",
    cost: "what accuracy costs (needs fit times)",
    features: "which features matter (needs the side studies)",
    failures: "where it fails (needs the side studies and enough test rows)",
    more_data: "whether more data would help (needs the side studies of ours)",
    levers.regularization: "",
    levers.encoding: "",
}
_SUITES: dict[str, list[Question]] = {
    "eta": [levers.eta, rounds, libraries],
    "depth": [levers.depth, overfitting, libraries],
    "eta-depth": [eta_and_depth, rounds, overfitting, cost, libraries],
    "losses": [losses, asymmetric_cost, libraries],
    "early-stopping": [levers.early_stopping, libraries],
    "regularization": [levers.regularization, libraries],
    "encoding": [levers.encoding, libraries],
    "classification": [eta_and_depth, levers.class_ranking, overfitting, libraries],
}


@dataclass(frozen=True)
class Chapter:
    """The report on one dataset."""

    evidence: Evidence
    kind: str

    @cached_property
    def verdict(self) -> Verdict | None:
        return decide(self.evidence)

    @property
    def headline(self) -> str:
        """The verdict of a comparison, or a suite's answer to its own question."""
        if self.verdict is None:
            return "No verdict: no setting gave a usable fit on every fold."
        own = None if self.kind == "compare" else self._answers[_SUITES[self.kind][0]]
        return own.answer if own else self.verdict.headline

    @property
    def other_settings(self) -> dict[str, float]:
        """The recommended value of each regulariser that the run varied."""
        pick = self.verdict.pick.settings if self.verdict else {}
        return {
            name: pick[factor]
            for factor, name in levers.REGULARISERS.items()
            if pick and len({one[factor] for one in self.evidence.main}) > 1
        }

    @cached_property
    def cautions(self) -> list[str]:
        return cautions(self.evidence, self.verdict)

    @cached_property
    def sections(self) -> list[Section]:
        audit, answered = data(self.evidence), list(filter(None, self._answers.values()))
        if self.kind == "compare":
            return [audit, *answered]
        return [*answered, replace(audit, charts=())]

    @property
    def unanswered(self) -> list[str]:
        missing = (_COMPARE.get(ask) for ask, section in self._answers.items() if section is None)
        return list(filter(None, missing)) if self.kind == "compare" else []

    @cached_property
    def rules(self) -> dict[str, Trial | None]:
        """A suite shows only the rules that it could try."""
        tried = try_rules(self.evidence, self.verdict) if self.verdict else {}
        return {claim: trial for claim, trial in tried.items() if trial or self.kind == "compare"}

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        return diagnose(self.evidence, self.verdict)

    @property
    def snippets(self) -> dict[str, str]:
        """Code to paste by library, the recommended one first."""
        stored = self.evidence.run.attachments.get("snippets", {}).get(self.evidence.name, {})
        first = [self.verdict.pick["library"]] if self.verdict else []
        order = dict.fromkeys([*first, *self.evidence.libraries])
        return {library: stored[library]["code"] for library in order if library in stored}

    @cached_property
    def _answers(self) -> dict[Question, Section | None]:
        asked = _SUITES.get(self.kind, _COMPARE)
        return {ask: ask(self.evidence, self.verdict) for ask in asked} if self.verdict else {}


@dataclass(frozen=True)
class Outline:
    """`overall` holds the sections about all datasets together."""

    question: str
    overall: list[Section]
    chapters: list[Chapter]
    left_out: Table

    @property
    def opens_with_chapter(self) -> bool:
        return len(self.chapters) == 1 and not self.overall


def outline_of(stored: StoredRun) -> Outline:
    plan, datasets = stored.meta["plan"], evidence_of(stored)
    scored = [evidence for evidence in datasets if evidence.main]
    if plan["kind"] == "parity":
        overall, scored = [parity(stored)], []
    elif plan["kind"] == "speed" or not scored:
        overall = speed(on_one_machine(stored.timings))
    else:
        overall = list(filter(None, [ranks(scored)]))
    kind = plan["kind"] if plan["kind"] in _SUITES else "compare"
    chapters = [Chapter(evidence, kind) for evidence in scored]
    return Outline(plan["question"], overall, chapters, _left_out(stored))


def _left_out(stored: StoredRun) -> Table:
    """Every cell and timing that gave no usable result, by cause."""
    timings = stored.timings.assign(study="timing")
    everything = pd.concat([stored.results, stored.studies, timings])
    keys = ["dataset", "library", "study", "loss", "status", "reason"]
    causes = everything[everything.status != "ok"].groupby(keys, sort=False).size()
    rows = [
        [*where, status.replace("_", " "), f"{n:,}", reason]
        for (*where, status, reason), n in causes.items()
    ]
    header = ["Dataset", "Library", "Study", "Loss", "Status", "Cells", "Cause"]
    return Table("Cells with no usable result", header, rows, folded=len(rows) > 8)
