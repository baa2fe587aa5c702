"""Operating points."""

import numpy as np
from sklearn.metrics import roc_curve


def top_left_threshold(truth: np.ndarray, risk: np.ndarray) -> float:
    """The cut nearest the ROC curve's top-left corner, midway between two risks. A risk at or above it means yes."""
    if len(np.unique(truth)) < 2 or np.ptp(risk) == 0:
        return 0.5
    false_positives, sensitivity, cuts = (part[1:] for part in roc_curve(truth, risk, drop_intermediate=False))
    best = int(np.hypot(false_positives, 1 - sensitivity).argmin())
    return float(cuts[best : best + 2].mean())
