"""What was usual in training, so that a new case can be flagged as unlike it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Usual:
    """By column, the span from the 1st to the 99th percentile, widened each way by half of itself.

    A column that barely varies, such as a device's spacing, gets at least 15% of its median.
    """

    limits: dict[str, list[float]]

    @classmethod
    def fit(cls, table: pd.DataFrame) -> "Usual":
        low, median, high = table.dropna(axis=1, how="all").quantile([0.01, 0.5, 0.99]).to_numpy()
        margin = np.maximum((high - low) / 2, 0.15 * np.abs(median))
        return cls(dict(zip(table.dropna(axis=1, how="all"), np.c_[low - margin, high + margin].tolist(), strict=True)))

    def outside(self, table: pd.DataFrame) -> pd.DataFrame:
        known = {name: limits for name, limits in self.limits.items() if name in table}
        return pd.DataFrame(
            {name: (table[name] < low) | (table[name] > high) for name, (low, high) in known.items()}, table.index
        )

    def notes(self, table: pd.DataFrame) -> pd.Series:
        outside = self.outside(table)
        named = [list(outside.columns[row.astype(bool)]) for row in outside.to_numpy()]
        return pd.Series([f"unlike training: {', '.join(names[:5])}" if names else "" for names in named], table.index)
