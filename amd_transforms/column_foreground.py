"""The foreground detection of the PRECISE study, which looks at one A-scan at a time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.wavelet_edges import WaveletEdges

EDGE_SD = 2


@dataclass(kw_only=True)
class ColumnForeground(Transform):
    """The mask of tissue in a tensor (..., depth, A-scan).

    Tissue starts at the first wavelet edge two SD above the mean, or the first pixel above the `top` level, and ends at
    the last pixel above the `bottom` level. Each level is that percentile of the A-scan, moved halfway to the B-scan's.
    """

    top: float = 80
    bottom: float = 80

    def __call__(self, volume: torch.Tensor) -> torch.Tensor:
        pixels = np.asarray(volume)

        def brighter_than(percentile: float) -> np.ndarray:
            column, whole = (np.percentile(pixels, percentile, axis, keepdims=True) for axis in (-2, (-2, -1)))
            return pixels > (column + whole) / 2

        starts = (WaveletEdges()(volume).numpy() >= EDGE_SD) | brighter_than(self.top)
        not_ended = np.logical_or.accumulate(brighter_than(self.bottom)[..., ::-1, :], axis=-2)[..., ::-1, :]
        return torch.from_numpy(np.logical_or.accumulate(starts, axis=-2) & not_ended)

    def describe(self) -> str:
        return f"tissue was found in each A-scan (brightness percentiles {self.top:g} and {self.bottom:g})"


class ColumnForegroundd(Keyed):
    """Adds the mask as `foreground`, for MONAI's `MaskIntensityd`."""

    wraps = ColumnForeground

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, "foreground": self.transform(data[self.keys[0]])}
