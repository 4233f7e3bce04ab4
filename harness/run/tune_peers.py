"""Confirm a search's winner in the other libraries, on its own test rows."""

import time
from dataclasses import asdict, replace
from typing import Any

from harness.adapters.base import Adapter
from harness.adapters.registry import DEFAULT_LIBRARIES, get_adapter
from harness.data.arrays import Fold
from harness.run.metrics import Scorer
from harness.run.plan_cost import Shape, fit_seconds
from harness.run.tune_search import FEWEST_ROUNDS, LADDERS
from harness.spec import Spec

PROBE_ROUNDS = 4


def fit_and_predict(adapter: Adapter, spec: Spec, fold: Fold) -> Any:
    """Raw scores for the test rows."""
    return adapter.predict(adapter.fit(spec, fold.problem, fold.train), fold.test.X)


def confirm(
    searcher: Adapter, winner: Spec, error: float, fold: Fold, shape: Shape, deadline: float
) -> list[dict[str, Any]]:
    """Each peer's test error, beside the searching library's at the same spec.

    `error` is the searching library's at `winner`. A peer that cannot afford all the rounds gets
    fewer of them at a larger eta, and then so does the searching library.
    """
    errors = {(searcher.name, winner): error}

    def error_of(adapter: Adapter, spec: Spec) -> float:
        if (adapter.name, spec) not in errors:
            raw = fit_and_predict(adapter, spec, fold)
            errors[adapter.name, spec] = Scorer(fold.test, fold.problem, spec).error(raw)
        return errors[adapter.name, spec]

    names = [name for name in DEFAULT_LIBRARIES if name != searcher.name]
    records = []
    for done, name in enumerate(names):
        peer = get_adapter(name)
        record: dict[str, Any] = {"library": name}
        records.append(record)
        for spec in (winner, replace(winner, subsample=1.0)):
            fidelity = peer.translate(spec, fold.problem, fold.train).fidelity
            if fidelity.level != "unsupported":
                break
        else:
            record |= {"status": "unsupported", "reason": fidelity.reason}
            continue
        seconds = (deadline - time.perf_counter()) / (len(names) - done)
        if fit_seconds(name, replace(spec, rounds=FEWEST_ROUNDS), shape) > seconds:
            record |= {"status": "skipped", "reason": "needs a larger budget"}
            continue
        spec = _within(seconds, spec, (peer, searcher), fold)
        record |= {
            "status": "ok",
            "fidelity": fidelity.level,
            "reason": fidelity.reason,
            "spec": asdict(spec),
            "test_error": error_of(peer, spec),
            "searcher_test_error": error_of(searcher, spec),
        }
    return records


def _within(seconds: float, spec: Spec, adapters: tuple[Adapter, ...], fold: Fold) -> Spec:
    """`spec`, or a shorter one that keeps eta times rounds as far as the largest eta allows."""
    began = time.perf_counter()
    for adapter in adapters:
        fit_and_predict(adapter, replace(spec, rounds=PROBE_ROUNDS), fold)
    probe = time.perf_counter() - began
    rounds = max(FEWEST_ROUNDS, int((seconds - probe) / probe * PROBE_ROUNDS))
    if rounds >= spec.rounds:
        return spec
    eta = min(max(LADDERS["eta"]), spec.eta * spec.rounds / rounds)
    return replace(spec, rounds=rounds, eta=float(f"{eta:.2g}"))
