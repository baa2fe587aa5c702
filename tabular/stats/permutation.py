"""Whether a pipeline's cross-validated AUROC could be chance, selection included."""

import numpy as np
from scipy.stats import rankdata

from tabular.models.linear_pipeline import LinearPipeline
from tabular.splits import assign_folds, rows_by_patient


def cross_validated_auroc(
    model: LinearPipeline, X: np.ndarray, y: np.ndarray, patients: np.ndarray, folds: int, seed: int
) -> float:
    """A missing value takes the training mean."""
    assigned, areas = assign_folds(patients, y, folds, seed), []
    for held in [assigned == fold for fold in range(folds) if len(set(y[assigned == fold])) == 2]:
        means = np.nansum(X[~held], axis=0) / np.maximum(np.isfinite(X[~held]).sum(axis=0), 1)
        filled, yes = np.where(np.isnan(X), means, X), y[held] == 1
        ranks = rankdata(filled[held] @ model.slopes(filled[~held], y[~held])[0])
        areas.append((ranks[yes].mean() - (yes.sum() + 1) / 2) / (~yes).sum())
    return float(np.mean(areas))


def permutation_test(
    model: LinearPipeline,
    X: np.ndarray,
    y: np.ndarray,
    patients: np.ndarray,
    *,
    folds: int,
    permutations: int,
    seed: int,
) -> dict[str, float]:
    """Outcomes move as whole patients, among those with as many rows. Each AUROC is the mean of two repeats."""
    rng, blocks = np.random.default_rng(seed), rows_by_patient(patients)

    def score(labels: np.ndarray) -> float:
        return float(np.mean([cross_validated_auroc(model, X, labels, patients, folds, seed + n) for n in range(2)]))

    observed, shuffled, null = score(y), y.copy(), []
    for _ in range(permutations):
        for rows in blocks:
            shuffled[rows] = y[rng.permutation(rows)]
        null.append(score(shuffled))
    as_good = np.sum(np.array(null) >= observed - 1e-12)
    return {"auroc": observed, "chance": float(np.mean(null)), "p": (1 + as_good) / (1 + len(null)), "n": len(null)}
