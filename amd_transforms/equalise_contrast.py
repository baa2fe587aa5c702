"""Contrast-limited adaptive histogram equalisation (CLAHE), which makes devices look more alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.scan import Scan


@dataclass(kw_only=True)
class EqualiseContrast(Transform):
    """Equalise each B-scan in `tiles` (down, across), with no grey level more than `clip` times as common as the mean.

    Zeros stay zero, so masking and padding are kept.
    """

    clip: float = 2.0
    tiles: Sequence[int] = (8, 8)

    def __call__(self, scan: Scan) -> Scan:
        clahe, grey = (
            cv2.createCLAHE(self.clip, tuple(self.tiles[::-1])),
            np.rint(255 * scan.brightness()).astype(np.uint8),
        )
        return replace(scan, pixels=np.stack([clahe.apply(bscan) for bscan in grey]) * (grey > 0))

    def describe(self) -> str:
        return f"contrast was equalised (CLAHE, clip limit {self.clip:g})"


class EqualiseContrastd(Keyed):
    wraps = EqualiseContrast
