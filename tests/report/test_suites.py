"""Each kind of suite opens with the answer to its own question."""

import pytest

from harness.report.outline import outline_of
from harness.report.page import write_report

ONE_SETTING = {"etas": (0.1,), "depths": (3,)}
LOSSES = [
    {"loss": loss, "corrupt": share, "treatment": f"{share}" * bool(share)}
    for loss in ("squared_error", "absolute_error", "huber")
    for share in (0.0, 0.1, 0.2)
]
RULES = [{"patience": p, "min_delta": 0.0, "stopped_rounds": 200 + 10 * p} for p in (5, 20, 50)]
ENCODINGS = [
    {"encoding": e, "encode_column": "month", "treatment": e} for e in ("integer", "cyclic")
]

SUITES = {
    "eta": (
        {"depths": (3,), "change": lambda c: {"final_valid_error": 20 + abs(c["eta"] - 0.1)}},
        "Eta 0.1 is best at 1,000 rounds, and eta 0.05 when each stops at its best round.",
    ),
    "depth": ({"etas": (0.1,)}, "Depth 3."),
    "eta-depth": (
        {"error": lambda c: 10 + abs(c["depth"] - 3) + 9 * c["eta"]},
        "Eta 0.05 and depth 3.",
    ),
    "losses": (
        {
            "variants": [*LOSSES, {"loss": "quantile", "quantile": 2 / 3}],
            "error": lambda c: 10 + 20 * c["corrupt"] * (c["loss"] != "absolute_error"),
            **ONE_SETTING,
        },
        "With labels as given: squared will do. With labels 20% corrupted: MAE.",
    ),
    "early-stopping": (
        {
            "variants": [{}, *RULES],
            "error": lambda c: 10 + (c.get("patience") == 5),
            "noise": 0,
            **ONE_SETTING,
        },
        "Patience 20 saves 60% of the rounds for 0.0% test error.",
    ),
    "regularization": (
        {
            "variants": [{}, {"l2": 10}, {"subsample": 0.5}],
            "error": lambda c: 10 - c["l2"] / 10,
            **ONE_SETTING,
        },
        "L2 10 measurably cut the error.",
    ),
    "encoding": (
        {"variants": ENCODINGS, "error": lambda c: 10 + (c["encoding"] == "cyclic"), **ONE_SETTING},
        "Integer beats sine and cosine at depth 3.",
    ),
    "classification": (
        {
            "etas": (0.1,),
            "variants": [{"loss": "log_loss", "test_auc": 0.9, "test_ks": 0.6}],
            "facts": {"task": "binary"},
        },
        "Eta 0.1 and depth 3.",
    ),
}


@pytest.mark.parametrize("kind", SUITES)
def test_a_suite_finds_its_planted_answer(simulate, tmp_path, kind):
    world, answer = SUITES[kind]
    run = simulate(kind=kind, libraries=("ours", "xgboost"), **world)
    assert outline_of(run).chapters[0].headline == answer
    assert answer in write_report(run, tmp_path).read_text("utf-8")


@pytest.mark.parametrize("kind", SUITES)
def test_a_suite_that_varies_nothing_falls_back_on_the_verdict(simulate, kind):
    (chapter,) = outline_of(simulate(kind=kind, **ONE_SETTING)).chapters
    assert chapter.headline == chapter.verdict.headline
    assert "libraries" in [section.key for section in chapter.sections]


@pytest.mark.parametrize(
    ("gap", "answer"), [(1e-6, "Yes, in all 5 fits"), (0.1, "No: ours differed")]
)
def test_parity(simulate, tmp_path, gap, answer):
    run = simulate(
        kind="parity",
        libraries=("ours", "xgboost"),
        change=lambda _: {"parity_gap": gap, "parity_reference": "xgboost"},
        **ONE_SETTING,
    )
    assert answer in write_report(run, tmp_path).read_text("utf-8")
