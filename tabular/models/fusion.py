"""All the models for one target: clinical, image, stacked and averaged."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, RegressorMixin, clone

from tabular.errors import TableError
from tabular.models.base import Tuned
from tabular.models.conformal import Interval
from tabular.models.elastic_net import ElasticNet
from tabular.models.encoder import FeatureEncoder
from tabular.models.thresholds import top_left_threshold

DEFAULT_PRIMARY = ("stack_linear", "image", "linear")


class Fusion(RegressorMixin, BaseEstimator):
    """Fits each family alone (`linear`), with the scores as features (`stack_linear`), and averages it with them.

    Args:
        families: unfitted models by name.
        scores: the columns of `X` that hold other models' predictions, such as `image`. In `fit` these must come from
            models that did not see the row's patient. Every other column is a clinical feature.
        baseline: a feature that alone makes the comparator `baseline_only`.
        primary: the model that `predict` uses: the first of these that can be fitted.
        coverage: of the prediction intervals, for a numeric outcome.
    """

    def __init__(
        self,
        families: Mapping[str, Tuned],
        *,
        binary: bool = False,
        scores: Sequence[str] = (),
        baseline: str | None = None,
        primary: Sequence[str] = DEFAULT_PRIMARY,
        coverage: float = 0.9,
        seed: int = 0,
    ) -> None:
        self.families, self.binary, self.scores, self.baseline = families, binary, scores, baseline
        self.primary, self.coverage, self.seed = primary, coverage, seed

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        y = np.asarray(y, float)
        self.encoder_ = FeatureEncoder().fit(X.drop(columns=list(self.scores)))
        self.mean_ = float(y.mean())
        plan: dict[str, Tuned] = {}
        if self.baseline in self.encoder_.sources:
            plan["baseline_only"] = ElasticNet(l1_ratios=[0.0])
        if self.encoder_.sources:
            plan |= self.families
        if self.scores and (self.encoder_.sources or len(self.scores) > 1):
            plan |= {f"stack_{name}": family for name, family in self.families.items()}
        clinical = self.encoder_.transform(X)
        self.models_ = {
            name: clone(model)
            .set_params(binary=self.binary, seed=self.seed)
            .fit(self._inputs(name, X, clinical)[0], y, groups)
            for name, model in plan.items()
        }
        self.calibrate(self._with_the_rest({name: model.held_out_ for name, model in self.models_.items()}, X), y)
        return self

    def calibrate(self, held_out: pd.DataFrame, y: np.ndarray) -> None:
        """Set each model's threshold or interval from its predictions for patients that it did not train on."""
        columns = {name: column.to_numpy() for name, column in held_out.items()}
        self.thresholds_ = {name: top_left_threshold(y, p) for name, p in columns.items()} if self.binary else {}
        self.intervals_ = (
            {} if self.binary else {name: Interval.fit(p, y, self.coverage) for name, p in columns.items()}
        )

    def predict_all(self, X: pd.DataFrame) -> pd.DataFrame:
        """A column for each model whose inputs `X` has."""
        clinical, scored = self._clinical(X), set(self.scores) <= set(X)
        usable = [name for name in self.models_ if clinical is not None and (scored or not name.startswith("stack_"))]
        return self._with_the_rest(
            {name: self.models_[name].predict(self._inputs(name, X, clinical)[0]) for name in usable}, X
        )

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        predictions = self.predict_all(X)
        return predictions[choose_primary([*self.primary, *self.scores], list(predictions))].to_numpy()

    def explain(self, X: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """SHAP values by model, a column per feature. A category's one-hot parts are summed."""
        explained, clinical = {}, self._clinical(X)
        for name in [name for name in self.models_ if name != "baseline_only"]:
            inputs, sources = self._inputs(name, X, clinical)
            parts = pd.DataFrame(self.models_[name].explain(inputs).T, sources, X.index)
            explained[name] = parts.groupby(level=0, sort=False).sum().T
        return explained

    def _clinical(self, X: pd.DataFrame) -> np.ndarray | None:
        return self.encoder_.transform(X) if set(self.encoder_.categories_) <= set(X) else None

    def _inputs(self, model: str, X: pd.DataFrame, clinical: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
        assert clinical is not None
        sources = self.encoder_.sources
        if model == "baseline_only":
            return clinical[:, np.array(sources) == self.baseline], [str(self.baseline)]
        if not model.startswith("stack_"):
            return clinical, sources
        scores = X[list(self.scores)].to_numpy(float)
        return np.c_[clinical, logit(scores.clip(1e-4, 1 - 1e-4)) if self.binary else scores], [*sources, *self.scores]

    def _with_the_rest(self, fitted: dict[str, np.ndarray], X: pd.DataFrame) -> pd.DataFrame:
        """Add the models that need no fitting, in the order in which results are shown."""
        scores = {name: X[name].to_numpy(float) for name in self.scores if name in X}
        alone = {name: values for name, values in fitted.items() if not name.startswith("stack_")}
        averages = {
            f"average_{name}": (values + np.mean(list(scores.values()), axis=0)) / 2
            for name, values in alone.items()
            if scores and name != "baseline_only"
        }
        return pd.DataFrame({"constant": self.mean_} | alone | scores | fitted | averages, index=X.index)


def choose_primary(preferred: Sequence[str], available: Sequence[str]) -> str:
    for name in preferred:
        if name in available:
            return name
    raise TableError(f"None of the primary models ({', '.join(preferred)}) can be made; only {', '.join(available)}.")
