"""Undo the fading of light with depth, so that tissue under the RPE or a vessel shows as it is."""

from dataclasses import dataclass, replace

import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.scan import Scan


@dataclass(kw_only=True)
class CompensateShadows(Transform):
    """Girard's method. Each B-scan is scaled from 0 to 1 and made linear as I = display⁴. Iⁿ is divided by twice its
    sum from that depth down, and the result is brought back to the display's scale, as 8 bits.

    Args:
        exponent: n. Above 1 it also raises contrast.
        hold: the gain stops growing where less than this share of an A-scan's energy is left, which is noise.
    """

    exponent: float = 1.0
    hold: float = 0.005

    def __call__(self, scan: Scan) -> Scan:
        pixels = np.empty(scan.pixels.shape, np.uint8)
        for index, bscan in enumerate(scan.brightness()):
            energy = ((bscan - bscan.min()) / max(np.ptp(bscan), 1e-6)) ** (4 * self.exponent)
            below = np.cumsum(energy[::-1], axis=0)[::-1]
            doubled = energy / np.maximum(below, self.hold * below[0] + 1e-20)
            pixels[index] = np.rint(255 * doubled ** (1 / (4 * self.exponent)))
        return replace(scan, pixels=pixels)

    def describe(self) -> str:
        return f"shadows were compensated by Girard's method (exponent {self.exponent:g})"


class CompensateShadowsd(Keyed):
    wraps = CompensateShadows
