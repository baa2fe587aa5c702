"""XGBoost, with its depth and number of rounds tuned."""

from collections.abc import Sequence

import numpy as np
import xgboost

from tabular.models.base import Tuned, loss

ROUNDS_PER_LOOK, PATIENCE = 10, 2


class Boosting(Tuned):
    """All folds boost together, and stop once their pooled held-out loss stops falling. Kept as XGBoost's own JSON."""

    def __init__(
        self,
        *,
        binary: bool = False,
        depths: Sequence[int] = (1, 3),
        learning_rate: float = 0.1,
        max_rounds: int = 400,
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        self.binary, self.folds, self.seed = binary, folds, seed
        self.depths, self.learning_rate, self.max_rounds = depths, learning_rate, max_rounds

    def _settings(self, depth: int, train: xgboost.DMatrix) -> dict:
        mean = np.average(train.get_label(), weights=train.get_weight())
        return {
            "objective": "binary:logistic" if self.binary else "reg:squarederror",
            "base_score": float(np.clip(mean, 1e-3, 1 - 1e-3) if self.binary else mean),
            "max_depth": depth,
            "eta": self.learning_rate,
            "min_child_weight": 1 if self.binary else 5,
            "max_bin": 64,
            "nthread": 1,  # faster on tables of this size, and the same on every machine
            "seed": self.seed,
        }

    def _fit(self, X: np.ndarray, y: np.ndarray, patients: np.ndarray, weights: np.ndarray) -> None:
        masks = self._held_out_masks(y, patients, self.folds)
        folds = [(mask, _matrix(X[~mask], y[~mask], weights[~mask]), _matrix(X[mask])) for mask in masks]
        tried = [self._boost(depth, y, weights, folds) for depth in self.depths]
        _, self.depth_, self.rounds_, self.held_out_ = min(tried, key=lambda result: result[0])
        everyone = _matrix(X, y, weights)
        booster = xgboost.train(self._settings(self.depth_, everyone), everyone, self.rounds_)
        self.model_ = booster.save_raw("json").decode()

    def _boost(
        self, depth: int, y: np.ndarray, weights: np.ndarray, folds: list[tuple]
    ) -> tuple[float, int, int, np.ndarray]:
        """The best loss at this depth, with the depth, its rounds and its held-out predictions."""
        boosters = [xgboost.Booster(self._settings(depth, train), [train, test]) for _, train, test in folds]
        best, done = (np.inf, depth, 0, y), 0
        # The first look comes at once, so that a model with no signal can stay close to the mean.
        for rounds in (1, *range(ROUNDS_PER_LOOK, self.max_rounds + 1, ROUNDS_PER_LOOK)):
            held_out = np.empty(len(y))
            for booster, (mask, train, test) in zip(boosters, folds, strict=True):
                for index in range(done, rounds):
                    booster.update(train, index)
                held_out[mask] = booster.predict(test)
            done = rounds
            if (score := float(loss(y, held_out, self.binary, weights))) < best[0]:
                best = (score, depth, rounds, held_out)
            elif rounds - best[2] >= PATIENCE * ROUNDS_PER_LOOK:
                break
        return best

    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model_.encode()))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._booster().predict(_matrix(X)).astype(float)

    def explain(self, X: np.ndarray) -> np.ndarray:
        """In log-odds for a binary outcome."""
        return self._booster().predict(_matrix(X), pred_contribs=True)[:, :-1]


def _matrix(X: np.ndarray, y: np.ndarray | None = None, weights: np.ndarray | None = None) -> xgboost.DMatrix:
    return xgboost.DMatrix(np.asarray(X, float), y, weight=weights, nthread=1)
