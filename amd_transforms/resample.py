"""Bring B-scans to one size, and to one pixel size where their spacing is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.scan import Scan


@dataclass(kw_only=True)
class Resample(Transform):
    """Resample each B-scan bilinearly to `size` (rows, columns).

    With `field_um` (depth, width) the output shows exactly that much of the retina, about the scan's centre, padded
    with zeros: every device then gives the same pixel size. Without it the whole B-scan is stretched to fit, and no
    spacing is needed. An axis that shrinks is smoothed first, so that speckle does not alias.
    """

    size: Sequence[int]
    field_um: Sequence[float] | None = None

    def __call__(self, scan: Scan) -> Scan:
        shape, size = np.array(scan.pixels.shape[1:]), np.array(self.size)
        shown = (
            shape if self.field_um is None else np.divide(self.field_um, scan.spacing.require("axial_um", "lateral_um"))
        )
        step, start = shown / size, (shape - shown) / 2
        if self.field_um is not None:
            start[1] += scan.centre[1] - (shape[1] - 1) / 2
        first_centre = start + (step - 1) / 2
        matrix = np.array([[step[1], 0, first_centre[1]], [0, step[0], first_centre[0]]])
        sigma_y, sigma_x = np.maximum((step - 1) / 2, 1e-3)
        pixels = [
            cv2.warpAffine(
                cv2.GaussianBlur(bscan, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y),
                matrix,
                (int(size[1]), int(size[0])),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            )
            for bscan in scan.brightness()
        ]

        columns = first_centre[1] + step[1] * np.arange(size[1])
        boundaries = {
            name: np.stack([np.interp(columns, np.arange(shape[1]), row, np.nan, np.nan) - start[0] for row in rows])
            / step[0]
            for name, rows in scan.boundaries.items()
        }
        spacing = replace(
            scan.spacing,
            axial_um=scan.spacing.axial_um and scan.spacing.axial_um * step[0],
            lateral_um=scan.spacing.lateral_um and scan.spacing.lateral_um * step[1],
        )
        fovea = scan.fovea and (scan.fovea[0], (scan.fovea[1] - first_centre[1]) / step[1])
        return Scan(np.clip(np.stack(pixels), 0, 1), spacing, scan.eye, boundaries, scan.localizer, fovea=fovea)

    def describe(self) -> str:
        pixels = f"{self.size[0]} × {self.size[1]} pixels"
        if self.field_um is None:
            return f"each B-scan was resized to {pixels}"
        return f"a field {self.field_um[0]:g} µm deep and {self.field_um[1]:g} µm wide was resampled to {pixels}"


class Resampled(Keyed):
    wraps = Resample
