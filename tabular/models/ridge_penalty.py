"""The L2 penalty for a linear head on many more features than patients."""

import numpy as np
from scipy.special import expit, logit

from tabular.models.base import loss

# Per standardised feature and per row, from a head that is all but constant to one that all but interpolates.
STRENGTHS = np.geomspace(100, 1e-3, 16)
MAX_COMPONENTS = 512


def principal_scores(X: np.ndarray) -> np.ndarray:
    """`X` rotated onto its leading components. Ridge fits do not change under rotation, and get much cheaper."""
    wide = X.shape[1] > len(X)
    variances, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(variances > 1e-8 * max(variances[-1], 1e-12))[-MAX_COMPONENTS:]
    return vectors[:, kept] * np.sqrt(variances[kept]) if wide else X @ vectors[:, kept]


def choose_penalty(X: np.ndarray, y: np.ndarray, patients: np.ndarray, binary: bool) -> float:
    """The λ that predicts left-out patients best, for: mean(half squared error or log loss) + λ |w|² / 2.

    `X` is centred. Each patient is left out by one Newton step from the full fit, which is exact for squared error
    and close for log loss, so that no refit is needed.
    """
    design = np.c_[principal_scores(X), np.ones(len(y))]
    penalised = np.r_[np.ones(design.shape[1] - 1), 1e-9]
    weights = np.zeros(design.shape[1])
    weights[-1] = logit(np.clip(y.mean(), 1e-3, 1 - 1e-3)) if binary else y.mean()
    blocks = _rows_by_patient(patients)
    candidates = STRENGTHS * X.shape[1] / len(y) * (0.25 if binary else 1)

    losses = []
    for strength in candidates:
        ridge = len(y) * strength * penalised
        for _ in range(30):
            fitted = expit(design @ weights) if binary else design @ weights
            curvature = fitted * (1 - fitted) if binary else np.ones(len(y))
            hessian = (design.T * curvature) @ design + np.diag(ridge)
            step = np.linalg.solve(hessian, design.T @ (fitted - y) + ridge * weights)
            if np.abs(design @ step).max() < 1e-3 * (y.std() or 1):
                break
            weights -= step
        left_out, reach = design @ weights, np.linalg.solve(hessian, design.T).T
        for rows in blocks:
            leverage = reach[rows] @ design[rows].transpose(0, 2, 1)
            lost = np.eye(rows.shape[1]) - curvature[rows][:, :, None] * leverage
            left_out[rows] += (leverage @ np.linalg.solve(lost, (fitted - y)[rows][:, :, None]))[:, :, 0]
        losses.append(loss(y, expit(left_out) if binary else left_out, binary))
    return float(candidates[np.argmin(losses)])


def _rows_by_patient(patients: np.ndarray) -> list[np.ndarray]:
    """For each number of rows that a patient has, an array of (patient, row index)."""
    _, of_row, counts = np.unique(patients, return_inverse=True, return_counts=True)
    order = np.argsort(of_row, kind="stable")
    return [order[counts[of_row[order]] == count].reshape(-1, count) for count in np.unique(counts)]
