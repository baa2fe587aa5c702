"""From clinical columns to numbers."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin


class FeatureEncoder(TransformerMixin, BaseEstimator):
    """Numbers stay, and categories become one-hot, or a single 0/1 where there are two.

    A missing value, or a category that training never saw, takes the training mean. Columns in `logged` are taken as
    their logarithm.
    """

    def __init__(self, logged: Sequence[str] = ()) -> None:
        self.logged = logged

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.categories_ = {
            name: None if pd.api.types.is_numeric_dtype(column) else sorted(set(_folded(column)))
            for name, column in X.items()
        }
        self.means_ = np.nan_to_num(pd.DataFrame(self._expand(X)).mean().to_numpy())
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        expanded = self._expand(X)
        return np.where(np.isnan(expanded), self.means_, expanded)

    @property
    def sources(self) -> list[str]:
        """The column behind each output."""
        return [name for name, known in self.categories_.items() for _ in _indicators(known)]

    def unknown(self, X: pd.DataFrame) -> pd.DataFrame:
        """Which cells `transform` has to fill in."""
        return pd.DataFrame(np.isnan(self._expand(X)).T, self.sources, X.index).groupby(level=0, sort=False).any().T

    def _expand(self, X: pd.DataFrame) -> np.ndarray:
        outputs = []
        for name, known in self.categories_.items():
            if known is None:
                numbers = X[name].astype(float)
                outputs.append(np.log(numbers.where(numbers > 0)) if name in self.logged else numbers)
            else:
                values = _folded(X[name]).reindex(X.index)
                outputs += [np.where(values.isin(known), values == category, np.nan) for category in _indicators(known)]
        return np.array(outputs, float).reshape(len(outputs), len(X)).T


def _folded(column: pd.Series) -> pd.Series:
    return column.dropna().map(lambda value: str(value).casefold())


def _indicators(categories: list[str] | None) -> list[str]:
    return [""] if not categories else categories[:1] if len(categories) == 2 else categories
