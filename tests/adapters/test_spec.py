import json
from dataclasses import asdict

import numpy as np
import pytest

from harness.errors import InputError
from harness.spec import Spec

BAD = {
    "loss": ["mse", None],
    "eta": [0, -0.1, 1.5, float("nan"), "0.1"],
    "depth": [0, 31, 2.5, True, float("inf")],
    "rounds": [0, 10**6],
    "l2": [-1, float("inf")],
    "min_leaf": [0, None],
    "min_hessian": [-1],
    "min_gain": [-1],
    "bins": [1],
    "subsample": [0, 80],
    "colsample": [0, 1.1],
    "huber_alpha": [0, 1],
    "huber_delta": [0, -1],
    "quantile": [0, 1],
    "seed": [-1, 2**31],
    "threads": [0],
}


@pytest.mark.parametrize(("name", "value"), [(k, v) for k, values in BAD.items() for v in values])
def test_a_bad_value_is_named(name, value):
    with pytest.raises(InputError, match=name) as error:
        Spec(**{name: value})
    assert repr(value) in str(error.value)


def test_numbers_become_plain():
    spec = Spec(eta=1, depth=np.int64(3), rounds=50.0, l2=np.float32(0.5))
    assert json.dumps(asdict(spec)) == json.dumps(asdict(Spec(eta=1.0, depth=3, rounds=50, l2=0.5)))
