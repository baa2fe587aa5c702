"""AUROC and average precision for every bootstrap resample in one pass."""

import numba
import numpy as np


def ranking_scores(
    truth: np.ndarray, risk: np.ndarray, weights: np.ndarray, patient: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """(AUROC, average precision) by resample, NaN where one class is absent. `patient` indexes the rows of `counts`."""
    order = np.argsort(-risk, kind="stable")
    return _sweep(truth[order], risk[order], weights[order], patient[order], counts)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    truth: np.ndarray, risk: np.ndarray, weights: np.ndarray, patient: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Lower the threshold through the sorted rows, adding a trapezium at each distinct risk."""
    resamples = counts.shape[1]
    now, before, areas = np.zeros((2, resamples)), np.zeros((2, resamples)), np.zeros((2, resamples))
    for row in range(len(risk)):
        called, drawn = now[int(truth[row])], counts[patient[row]]
        for draw in range(resamples):
            called[draw] += weights[row] * drawn[draw]
        if row + 1 < len(risk) and risk[row + 1] == risk[row]:
            continue
        for draw in range(resamples):
            false, true = now[0, draw], now[1, draw]
            areas[0, draw] += (false - before[0, draw]) * (true + before[1, draw]) / 2
            areas[1, draw] += (true - before[1, draw]) * true / max(true + false, 1e-12)
            before[0, draw], before[1, draw] = false, true
    areas[0] /= now[0] * now[1]
    areas[1] = np.where(now[0] > 0, areas[1] / now[1], np.nan)
    return areas
