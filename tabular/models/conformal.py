"""Prediction intervals from held-out errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

PRIOR_ROWS = 10  # holds the width constant until the data show otherwise


@dataclass(frozen=True)
class Interval:
    """prediction ± `half_width` × spread(prediction), where log spread is a parabola within the range seen.

    Errors are larger for eyes with poor acuity, so one constant width would cover too few of them. The half-width is
    the conformal quantile of the held-out errors over their spread. It is None where there are too few to tell.
    """

    centre: float
    scale: float
    seen: list[float]
    shape: list[float]
    half_width: float | None

    @classmethod
    def fit(cls, held_out: np.ndarray, truth: np.ndarray, coverage: float) -> "Interval":
        errors = np.abs(truth - held_out)
        centre, scale, seen = (
            float(held_out.mean()),
            float(truth.std()) or 1.0,
            np.percentile(held_out, [2, 98]).tolist(),
        )
        basis, relative = _basis(held_out, centre, scale, seen), errors / (errors.mean() or 1)

        def surprise(shape: np.ndarray) -> float:
            """Negative log likelihood of exponential errors, with a penalty on slope and curve."""
            return (basis @ shape + relative * np.exp(-basis @ shape)).sum() + PRIOR_ROWS * (shape[1:] ** 2).sum()

        shape = minimize(surprise, np.zeros(3), bounds=[(-5, 5)] * 3).x
        scores, rank = np.sort(errors / np.exp(basis @ shape)), math.ceil(round((len(errors) + 1) * coverage, 9))
        return cls(centre, scale, seen, shape.tolist(), float(scores[rank - 1]) if rank <= len(scores) else None)

    def around(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spread = np.exp(_basis(prediction, self.centre, self.scale, self.seen) @ self.shape)
        reach = spread * (np.nan if self.half_width is None else self.half_width)
        return prediction - reach, prediction + reach


def _basis(prediction: np.ndarray, centre: float, scale: float, seen: list[float]) -> np.ndarray:
    return np.vander((np.clip(prediction, seen[0], seen[1]) - centre) / scale, 3, increasing=True)
