"""What the clinical models share."""

from typing import Self

import numpy as np
from scipy.special import xlogy
from sklearn.base import BaseEstimator, RegressorMixin

from tabular.splits import assign_folds


def loss(y: np.ndarray, predictions: np.ndarray, binary: bool) -> np.ndarray:
    """Mean log loss or squared error along the last axis."""
    if not binary:
        return ((predictions - y) ** 2).mean(axis=-1)
    risk = np.clip(predictions, 1e-3, 1 - 1e-3)
    return -(xlogy(y, risk) + xlogy(1 - y, 1 - risk)).mean(axis=-1)


class Tuned(RegressorMixin, BaseEstimator):
    """A model that tunes itself on held-out patients of its training set.

    It predicts the expected outcome, which for a `binary` one is a probability. After `fit`, `held_out_` has each
    training row's prediction by the chosen settings without that patient. Thresholds and intervals come from these.
    """

    binary: bool
    seed: int
    held_out_: np.ndarray

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """`groups` is each row's patient. Without it, every row is a patient."""
        X, y = np.asarray(X, float), np.asarray(y, float)
        patients = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self._fit(X, y, patients)
        return self

    def _fit(self, X: np.ndarray, y: np.ndarray, patients: np.ndarray) -> None:
        raise NotImplementedError

    def explain(self, X: np.ndarray) -> np.ndarray:
        """SHAP values, of the shape of `X`."""
        raise NotImplementedError

    def _held_out_masks(self, y: np.ndarray, patients: np.ndarray, folds: int) -> list[np.ndarray]:
        assigned = assign_folds(patients, y, folds, self.seed)
        return [assigned == fold for fold in np.unique(assigned)]
