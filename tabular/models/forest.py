"""A random forest that resamples patients, tunes itself out of bag and is kept as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import sklearn
from sklearn.tree import DecisionTreeRegressor

from tabular.models.base import Tuned, loss


@numba.njit(cache=True, nogil=True)
def _descend(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    size: np.ndarray,
    X: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """For each of the falling `stops` and each row, the first node on its path that is a leaf or smaller than that."""
    reached = np.empty((len(stops), len(X)), np.int64)
    for row in range(len(X)):
        node = 0
        for index, stop in enumerate(stops):
            while left[node] >= 0 and size[node] >= stop:
                node = left[node] if X[row, feature[node]] <= threshold[node] else right[node]
            reached[index, row] = node
    return reached


@dataclass(frozen=True)
class Tree:
    """Node arrays, root first. A leaf's children are −1, and `size` counts the resampled rows in a node."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    size: np.ndarray
    value: np.ndarray

    def predict(self, X: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return self.value[_descend(self.left, self.right, self.feature, self.threshold, self.size, X, stops)]

    def leaves(self, X: np.ndarray) -> np.ndarray:
        return self.predict(X, np.zeros(1))[0]

    def pruned(self, stop: float) -> "Tree":
        splits = (self.left >= 0) & (self.size >= stop)
        kept = np.sort(np.concatenate([[0], self.left[splits], self.right[splits]]))
        left, right = (np.where(splits, np.searchsorted(kept, side), -1)[kept] for side in (self.left, self.right))
        feature, threshold = (np.where(splits, part, 0)[kept] for part in (self.feature, self.threshold))
        return Tree(left, right, feature, threshold, self.size[kept], self.value[kept])


def grow(
    X: np.ndarray, y: np.ndarray, groups: np.ndarray, weights: np.ndarray, trees: int, seed: int, **shape: Any
) -> Iterator[tuple[Tree, np.ndarray]]:
    """Trees on bootstrap samples of `groups`, which count from 0, each with the mask of rows that it left out."""
    rng, count = np.random.RandomState(seed), groups.max() + 1
    grower = DecisionTreeRegressor(**shape, random_state=rng)
    for _ in range(trees):
        weight = np.bincount(rng.randint(count, size=count), minlength=count)[groups] * weights
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            fit = grower.fit(X, y, sample_weight=weight, check_input=False).tree_
        arrays = fit.children_left, fit.children_right, fit.feature, fit.threshold, fit.weighted_n_node_samples
        yield Tree(*(array.copy() for array in (*arrays, fit.value.ravel()))), weight == 0


class Forest(Tuned):
    """Tunes the smallest node that may split, as a share of the rows.

    A tree that stops early is the top of a deeper one, so one forest and its out-of-bag patients try every setting.
    """

    def __init__(
        self,
        *,
        binary: bool = False,
        trees: int = 300,
        max_features: float = 0.67,
        min_leaf: int = 3,
        node_shares: Sequence[float] = (0.8, 0.5, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02, 0.01),
        seed: int = 0,
    ) -> None:
        self.binary, self.trees, self.seed = binary, trees, seed
        self.max_features, self.min_leaf, self.node_shares = max_features, min_leaf, node_shares

    def _fit(self, X: np.ndarray, y: np.ndarray, patients: np.ndarray, weights: np.ndarray) -> None:
        X, stops = as_trees_see(X), len(y) * np.array(sorted(self.node_shares, reverse=True))
        total, votes, grown = np.zeros((len(stops), len(y))), np.zeros(len(y)), []
        shape = {"max_features": self.max_features, "min_samples_leaf": self.min_leaf}
        smallest = max(2, int(stops[-1] / 2))
        for tree, out in grow(X, y, patients, weights, self.trees, self.seed, **shape, min_samples_split=smallest):
            grown.append(tree)
            total += tree.predict(X, stops) * out
            votes += out
        held_out = np.where(votes > 0, total / np.maximum(votes, 1), np.average(y, weights=weights))
        best = loss(y, held_out, self.binary, weights).argmin()
        self.trees_, self.held_out_ = [tree.pruned(stops[best]) for tree in grown], held_out[best]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return mean_of_trees(self.trees_, X)

    def explain(self, X: np.ndarray) -> np.ndarray:
        import shap  # slow to import, and only a study needs it

        trees = [
            {
                "children_left": tree.left,
                "children_right": tree.right,
                "children_default": tree.left,
                "features": tree.feature,
                "thresholds": tree.threshold,
                "values": tree.value[:, None] / len(self.trees_),
                "node_sample_weight": tree.size,
            }
            for tree in self.trees_
        ]
        return shap.TreeExplainer({"trees": trees}).shap_values(as_trees_see(X).astype(float), check_additivity=False)


def as_trees_see(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X, np.float32)


def mean_of_trees(trees: Sequence[Tree], X: np.ndarray) -> np.ndarray:
    X = as_trees_see(X)
    return np.mean([tree.leaves(X) for tree in trees], axis=0)
