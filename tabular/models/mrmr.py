"""Minimum-redundancy, maximum-relevance feature selection."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin


class MRMR(TransformerMixin, BaseEstimator):
    """Picks `k` features in turn, each with the highest F statistic over its mean correlation with those before it."""

    def __init__(self, k: int = 16) -> None:
        self.k = k

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        centred = np.c_[X, y] - np.c_[X, y].mean(axis=0)
        lengths = np.linalg.norm(centred, axis=0)
        unit = centred / np.maximum(lengths, 1e-9)
        correlation = np.abs(unit.T @ unit[:, :-1])
        relevance = correlation[-1] ** 2 / np.maximum(1 - correlation[-1] ** 2, 1e-12)  # F, but for a constant factor
        open_, redundancy, self.chosen_ = lengths[:-1] > 1e-9, np.full(len(relevance), 1e-12), []
        for _ in range(max(1, min(self.k, open_.sum()))):
            self.chosen_.append(best := int(np.where(open_, relevance / redundancy, -1).argmax()))
            open_[best] = False
            redundancy += np.maximum(correlation[best], 1e-3)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.chosen_]
