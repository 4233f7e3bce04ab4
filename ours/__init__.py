"""The in-house booster: histogram gradient boosting in Numba, with scikit-learn's interface."""

from ours.compiling import source_hash
from ours.estimators import GBClassifier, GBRegressor, load
from ours.textbook import SimpleGBRegressor

__all__ = ["GBClassifier", "GBRegressor", "SimpleGBRegressor", "load", "source_hash"]
