"""The mixed-model comparison of several models' absolute errors on the same points."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import chi2, studentized_range


def compare_errors(errors: pd.DataFrame) -> tuple[dict[str, float], pd.DataFrame]:
    """The likelihood-ratio test of `error ~ model + (1 | patient / point)`, and Tukey's contrasts.

    `errors` has a row per point and a column per model. The design is balanced, so the random effects drop out of
    every difference within a point, and the maximum-likelihood fit has a closed form.
    """
    (points, models), within = errors.shape, errors.sub(errors.mean(axis=1), axis=0)
    without, residual = (float((part**2).sum(axis=None)) for part in (within, within - within.mean()))
    ratio = points * (models - 1) * np.log(without / residual)
    freedom = (points - 1) * (models - 1)
    error = np.sqrt(residual / freedom / points)
    pairs = pd.DataFrame(combinations(errors, 2), columns=["model", "reference"])
    difference = errors.mean()[pairs["model"]].to_numpy() - errors.mean()[pairs["reference"]].to_numpy()
    tukey = studentized_range.sf(np.abs(difference) / error, models, np.inf)
    test = {"chi2": float(ratio), "df": models - 1, "p": float(chi2.sf(ratio, models - 1))}
    return test, pairs.assign(difference=difference, p_tukey=tukey.clip(0, 1))
