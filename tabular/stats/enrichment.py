"""What screening with a model would do for a prevention trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def enrichment(sensitivity: float, specificity: float, incidences: Sequence[float], enrol: int = 1000) -> pd.DataFrame:
    """For each incidence: the `ppv` among those flagged, its ratio to the incidence, and who must be screened."""
    incidence = np.array(incidences)
    flagged = pd.Series(sensitivity * incidence + (1 - specificity) * (1 - incidence)).where(lambda share: share > 0)
    ppv = sensitivity * incidence / flagged
    return pd.DataFrame(
        {
            "incidence": incidence,
            "ppv": ppv,
            "enrichment": ppv / incidence,
            "eyes_to_screen": np.ceil((enrol / flagged).round(6)),
            "progressors": enrol * ppv,
        }
    )
