import json
import pickle

import numpy as np
import pandas as pd
import pytest

from ours import GBClassifier, GBRegressor, load


@pytest.fixture
def saved(smooth, tmp_path):
    GBRegressor(n_estimators=3, max_depth=2).fit(*smooth).save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, name, change):
    arrays = dict(np.load(path))
    arrays[name] = change(arrays[name])
    with path.open("wb") as file:
        np.savez(file, **arrays)


class OwnLoss:
    def value(self, y, raw):
        return (raw - y) ** 4

    def gradient(self, y, raw):
        return 4 * (raw - y) ** 3


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (GBRegressor("poisson", n_estimators=np.int64(5)), np.exp),
        (GBRegressor(OwnLoss(), n_estimators=2), np.exp),
        (GBClassifier(n_estimators=5), lambda y: y > 1),
        (GBClassifier(n_estimators=5), lambda y: pd.cut(y, 3, labels=["é", "b", "c"])),
    ],
)
def test_round_trip(smooth, tmp_path, model, target):
    X = pd.DataFrame(smooth[0], columns=list("abcd"))
    X["kind"] = np.where(X["a"] > 0.5, "high", None)
    model.fit(X, target(smooth[1])).save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(X), model.predict(X))
        np.testing.assert_array_equal(copy.predict_raw(X.iloc[:, ::-1]), model.predict_raw(X))
        np.testing.assert_array_equal(copy.feature_importances_, model.feature_importances_)
        np.testing.assert_array_equal(copy.history_["train_loss"], model.history_["train_loss"])


def test_damage_is_an_error_or_harmless(saved, smooth):
    whole, expected = saved.read_bytes(), load(saved).predict(smooth[0])
    for position in range(0, len(whole), 37):
        saved.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="damaged"):
            load(saved)
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 255]) + whole[position + 1 :])
        try:
            np.testing.assert_array_equal(load(saved).predict(smooth[0]), expected)
        except ValueError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("left", 1), ("left", 99), ("feature", 9)]
)
def test_nodes_that_point_astray_are_refused(saved, field, value):
    def bend(nodes):
        nodes[field][1] = value
        return nodes

    rewrite(saved, "nodes", bend)
    with pytest.raises(ValueError, match="damaged"):
        load(saved)


def test_a_pickle_inside_is_refused(saved):
    rewrite(saved, "seconds", lambda seconds: seconds.astype(object))
    with pytest.raises(ValueError, match="damaged"):
        load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    def newer(header):
        text = json.dumps(json.loads(header.tobytes()) | {"version": 2})
        return np.frombuffer(text.encode(), np.uint8)

    rewrite(saved, "header", newer)
    with pytest.raises(ValueError, match="Upgrade"):
        load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before, model = saved.read_bytes(), load(saved)
    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
