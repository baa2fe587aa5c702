"""Remove the tilt and height that depend on how the eye sat in the device."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.find_retina import retina_boundary
from amd_transforms.scan import Scan


@dataclass(kw_only=True)
class FlattenRetina(Transform):
    """Shift each A-scan so that a line through the middle of the foreground becomes the image's central row.

    A `degree` of 2 removes curvature too, but bends the RPE under a large swelling. With `keep`, only that share of
    the depth is kept, or more where the foreground needs it; this crops a scan that has no spacing.
    """

    degree: int = 1
    keep: float = 1.0

    def __call__(self, scan: Scan) -> Scan:
        _, depth, width = scan.pixels.shape
        ilm, floor = retina_boundary(scan, "ilm"), retina_boundary(scan, "floor")
        # The ILM counts for more: the floor wanders wherever light reaches deep into the choroid.
        half_thickness = np.median(floor - ilm, axis=1, keepdims=True) / 2
        middle = np.nan_to_num(0.7 * (ilm + half_thickness) + 0.3 * (floor - half_thickness), nan=depth / 2)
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
        return replace(scan, pixels=np.stack(pixels), boundaries=boundaries)

    def describe(self) -> str:
        crop = f" and cropped to about {self.keep:.0%} of the depth" if self.keep < 1 else ""
        return f"the retina was levelled and centred{crop}"


class FlattenRetinad(Keyed):
    wraps = FlattenRetina
