"""Linear and logistic regression with an elastic-net penalty, tuned along its path."""

from collections.abc import Sequence

import numba
import numpy as np
from scipy.special import expit

from tabular.models.base import Tuned, loss


@numba.njit(cache=True, nogil=True)
def elastic_path(X: np.ndarray, y: np.ndarray, binary: bool, strengths: np.ndarray, l1_ratio: float) -> np.ndarray:
    """Coefficients, intercept last, for each of the falling `strengths`, by coordinate descent with warm starts.

    Minimises half the mean squared error, or the mean log loss, plus
    strength × (l1_ratio × |w|₁ + (1 − l1_ratio) × |w|² / 2). scikit-learn has no such path for logistic regression.
    """
    rows, width = X.shape
    design = np.ones((width + 1, rows))
    design[:width] = X.T
    weights, path = np.zeros(width + 1), np.empty((len(strengths), width + 1))
    for step, strength in enumerate(strengths):
        for _ in range(50 if binary else 1):
            fitted, curvature = weights @ design, np.ones(rows)
            if binary:
                fitted = 1 / (1 + np.exp(-fitted))
                curvature = np.maximum(fitted * (1 - fitted), 1e-5)
            gram, slope = (design * curvature) @ design.T / rows, design @ (y - fitted) / rows
            before = weights.copy()
            for _ in range(1000):
                largest = 0.0
                for j in range(width + 1):
                    penalty = strength if j < width else 0.0
                    pull = slope[j] + gram[j, j] * weights[j]
                    shrunk = np.sign(pull) * max(abs(pull) - penalty * l1_ratio, 0.0)
                    change = shrunk / (gram[j, j] + penalty * (1 - l1_ratio) + 1e-12) - weights[j]
                    if change:
                        weights[j] += change
                        slope -= change * gram[j]
                        largest = max(largest, abs(change))
                if largest < 1e-7:
                    break
            if np.abs(weights - before).max() < 1e-5:
                break
        path[step] = weights
    return path


class ElasticNet(Tuned):
    """Features and a numeric outcome are standardised, and the penalty with the lowest held-out loss is kept."""

    def __init__(
        self,
        *,
        binary: bool = False,
        l1_ratios: Sequence[float] = (0.1, 0.5, 1.0),
        strengths: Sequence[float] = tuple(np.geomspace(3, 1e-3, 22).tolist()),
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        self.binary, self.l1_ratios, self.strengths, self.folds, self.seed = binary, l1_ratios, strengths, folds, seed

    def _fit(self, X: np.ndarray, y: np.ndarray, patients: np.ndarray) -> None:
        held_out = np.empty((len(self.l1_ratios), len(self.strengths), len(y)))
        for mask in self._held_out_masks(y, patients, self.folds):
            for index, l1_ratio in enumerate(self.l1_ratios):
                slopes, intercepts = self._path(X[~mask], y[~mask], l1_ratio)
                held_out[index][:, mask] = self._link(slopes @ X[mask].T + intercepts[:, None])
        ratio, step = divmod(int(loss(y, held_out, self.binary).argmin()), len(self.strengths))
        slopes, intercepts = self._path(X, y, self.l1_ratios[ratio])
        self.coef_, self.intercept_, self.means_ = slopes[step], float(intercepts[step]), X.mean(axis=0)
        self.l1_ratio_, self.strength_ = self.l1_ratios[ratio], sorted(self.strengths, reverse=True)[step]
        self.held_out_ = held_out[ratio, step]

    def _path(self, X: np.ndarray, y: np.ndarray, l1_ratio: float) -> tuple[np.ndarray, np.ndarray]:
        """Slopes and intercepts in the data's own units."""
        centre, spread = X.mean(axis=0), np.where(X.std(axis=0) > 1e-9, X.std(axis=0), np.inf)
        offset, scale = (0.0, 1.0) if self.binary else (y.mean(), y.std() or 1.0)
        standard = np.ascontiguousarray((X - centre) / spread)
        strengths = np.array(sorted(self.strengths, reverse=True), float)
        path = scale * elastic_path(standard, (y - offset) / scale, self.binary, strengths, float(l1_ratio))
        slopes = path[:, :-1] / spread
        return slopes, offset + path[:, -1] - slopes @ centre

    def _link(self, linear: np.ndarray) -> np.ndarray:
        return expit(linear) if self.binary else linear

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._link(np.asarray(X, float) @ self.coef_ + self.intercept_)

    def explain(self, X: np.ndarray) -> np.ndarray:
        """In log-odds for a binary outcome."""
        return (X - self.means_) * self.coef_
