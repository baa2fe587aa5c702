"""Remove the tilt and height that depend on how the eye sat in the device."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.scan import Scan


@dataclass(kw_only=True)
class FlattenRetina(Transform):
    """Shift each A-scan so that a line along Bruch's membrane lies level, with the outer retina in the central row.

    A `degree` of 2 removes curvature too. With `keep`, only that share of
    the depth is kept, or more where the retina needs it; this crops a scan that has no spacing.
    """

    degree: int = 1
    keep: float = 1.0

    def __call__(self, scan: Scan) -> Scan:
        _, depth, width = scan.pixels.shape
        ilm, bruchs = scan.boundary("ilm"), scan.boundary("bm")
        # Bruch's membrane gives the shape, since swelling leaves it where it is.
        middle = np.nan_to_num(bruchs - np.percentile(bruchs - ilm, 90, axis=1, keepdims=True) / 3, nan=depth / 2)
        powers = np.vander(np.linspace(-1, 1, width), self.degree + 1)
        curve = (powers @ np.linalg.lstsq(powers, middle.T)[0]).T

        needed = 2.2 * np.nan_to_num(curve - ilm).max()
        rows = int(min(depth, max(self.keep * depth, needed)))
        shift = (curve - rows / 2).astype(np.float32)
        x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(rows, dtype=np.float32))
        pixels = [
            cv2.remap(bscan, x, y + down, cv2.INTER_LINEAR)
            for bscan, down in zip(scan.brightness(), shift, strict=True)
        ]
        boundaries = {name: surface - shift for name, surface in scan.boundaries.items()}
        return replace(scan, pixels=np.stack(pixels), boundaries=boundaries, labels=None, doubt=None)

    def describe(self) -> str:
        crop = f" and cropped to about {self.keep:.0%} of the depth" if self.keep < 1 else ""
        return f"the retina was levelled and centred{crop}"


class FlattenRetinad(Keyed):
    wraps = FlattenRetina
