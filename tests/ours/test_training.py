import numpy as np
import pytest

from ours import GBClassifier, GBRegressor, training


@pytest.mark.parametrize("rounds", [500, 30])
def test_early_stopping_keeps_exactly_the_best_round(smooth, rounds):
    X, y = smooth
    y = y + np.random.default_rng(0).normal(size=len(y))
    shared = {"n_estimators": rounds, "learning_rate": 0.3}
    full = GBRegressor(**shared).fit(X[:400], y[:400])
    stages = list(full.staged_predict(X[400:]))
    curve = [0.5 * np.mean((stage - y[400:]) ** 2) for stage in stages]
    best = int(np.argmin(curve)) + 1
    model = GBRegressor(patience=40, **shared).fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    assert model.n_estimators_ == best < 30
    np.testing.assert_array_equal(model.predict(X[400:]), stages[best - 1])
    np.testing.assert_allclose(model.history_["valid_loss"], curve[: min(rounds, best + 40)])


def test_min_delta_stops_sooner_and_rows_are_held_out(smooth):
    rounds = [
        len(
            GBRegressor(patience=3, min_delta=delta, random_state=0)
            .fit(*smooth)
            .history_["seconds"]
        )
        for delta in (0.0, 0.02)
    ]
    assert rounds[1] < rounds[0]


def test_history_and_progress(smooth, capsys):
    X, y = smooth
    model = GBRegressor(n_estimators=7, verbose=1).fit(X, y)
    expected = [0.5 * np.mean((stage - y) ** 2) for stage in model.staged_predict(X)]
    np.testing.assert_allclose(model.history_["train_loss"], expected)
    assert (model.history_["seconds"] > 0).sum() == 7
    assert "round 7/7" in capsys.readouterr().out


def test_a_fit_does_not_depend_on_how_it_is_cut_into_calls(low_cardinality, monkeypatch):
    X, y = low_cardinality()
    classes = np.digitize(y, [0.2, 1.2])
    shared = {"learning_rate": 0.8, "patience": 3, "subsample": 0.8, "random_state": 0}
    models = [(GBClassifier(**shared), classes), (GBRegressor(max_depth=1), y)]
    whole = [model.fit(X, target).predict_raw(X) for model, target in models]
    monkeypatch.setattr(training, "_CALL_LEAVES", 130)
    for (model, target), expected in zip(models, whole, strict=True):
        np.testing.assert_array_equal(model.fit(X, target).predict_raw(X), expected)


def test_sampling_takes_its_share_and_follows_the_seed(low_cardinality):
    X, y = low_cardinality(20_000)

    def fit(seed):
        return GBRegressor(
            n_estimators=12, subsample=0.3, colsample_bytree=0.34, random_state=seed
        ).fit(X, y)

    forest = fit(0)._forest
    np.testing.assert_allclose(forest.nodes["n_rows"][forest.roots[:-1]], 6000, rtol=0.04)
    used = [set(tree["feature"]) - {-1} for tree in np.split(forest.nodes, forest.roots[1:-1])]
    assert max(map(len, used)) == 2 < len(set.union(*used))
    np.testing.assert_array_equal(fit(0).predict(X), fit(0).predict(X))
    assert (fit(0).predict(X) != fit(1).predict(X)).any()


@pytest.mark.parametrize(
    ("limit", "field", "is_leaf"),
    [
        ("min_samples_leaf", "n_rows", 1),
        ("min_child_weight", "n_rows", 1),
        ("min_split_gain", "gain", 0),
    ],
)
def test_limits_hold_and_bind(low_cardinality, limit, field, is_leaf):
    nodes = GBRegressor(n_estimators=20, **{limit: 50}).fit(*low_cardinality())._forest.nodes
    assert 50 <= nodes[field][(nodes["feature"] < 0) == is_leaf].min() < 55


def test_importances(smooth):
    X, y = smooth
    model = GBRegressor(learning_rate=1, n_estimators=3).fit(X, y)
    explained = ((y - y.mean()) ** 2).sum() - ((y - model.predict(X)) ** 2).sum()
    assert model.feature_importances_.sum() == pytest.approx(explained)
    assert model.feature_importances_.argmax() == 0
    assert model.split_counts_.sum() == (model.n_leaves_ - 1).sum()
    np.testing.assert_allclose(model.mean_gain_ * model.split_counts_, model.feature_importances_)


def test_a_second_fit_starts_afresh_and_a_failed_one_changes_nothing(smooth):
    X, y = smooth
    model = GBRegressor(n_estimators=5).fit(X[:, :2], -y).fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(np.full((9, 7), np.inf), y[:9])
    np.testing.assert_array_equal(
        model.predict(X), GBRegressor(n_estimators=5).fit(X, y).predict(X)
    )


def test_divergence_is_an_error(smooth):
    with pytest.raises(ValueError, match="learning_rate"):
        GBRegressor(learning_rate=50, n_estimators=500).fit(*smooth)


@pytest.mark.parametrize(
    "bad",
    [{"max_depth": 0}, {"subsample": 1.5}, {"max_bins": 256}, {"loss": "mae"}, {"quantile": 1}],
)
def test_bad_parameters_are_named(smooth, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        GBRegressor(**bad).fit(*smooth)
