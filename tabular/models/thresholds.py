"""Operating points. Each lies midway between two risks, and a risk at or above it means yes."""

import numpy as np
from sklearn.metrics import roc_curve

from tabular.errors import TableError

RULES = {
    "top_left": lambda false_alarms, sensitivity: np.hypot(false_alarms, 1 - sensitivity),
    "youden": lambda false_alarms, sensitivity: false_alarms - sensitivity,
}


def best_threshold(
    truth: np.ndarray, risk: np.ndarray, weights: np.ndarray | None = None, rule: str = "top_left"
) -> float:
    """The cut nearest the ROC curve's top-left corner, the one with the highest Youden index, or one half."""
    if rule not in (*RULES, "half"):
        raise TableError(f"The threshold's rule must be {', '.join(RULES)} or half, not {rule!r}.")
    if rule == "half" or len(np.unique(truth)) < 2 or np.ptp(risk) == 0:
        return 0.5
    curve = roc_curve(truth, risk, sample_weight=weights, drop_intermediate=False)
    false_alarms, sensitivity, cuts = (part[1:] for part in curve)
    best = int(RULES[rule](false_alarms, sensitivity).argmin())
    return float(cuts[best : best + 2].mean())


def strict_threshold(truth: np.ndarray, risk: np.ndarray, weights: np.ndarray, specificity: float) -> float:
    """The lowest cut with at least this specificity."""
    if not 0 < specificity < 1:
        raise TableError(f"--specificity is a share such as 0.98, not {specificity}.")
    if truth.all():
        return 1.0
    cleared = np.quantile(risk[truth == 0], specificity, weights=weights[truth == 0], method="inverted_cdf")
    return float((cleared + risk[risk > cleared].min(initial=1.0)) / 2)
