"""Clear the white borders that B-scan registration leaves."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed
from amd_transforms.scan import Scan

NEARLY_WHITE = 0.94  # JPEG compression leaves a wedge slightly uneven


def white_wedges(bscan: np.ndarray) -> np.ndarray:
    """Mask of the white regions that run along an edge of a B-scan scaled from 0 to 1.

    Saturated tissue can touch the left or right edge too, but only for a few rows.
    """
    white = (bscan >= NEARLY_WHITE).view(np.uint8)
    edges: tuple = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
    if not any(white[edge].any() for edge in edges):
        return np.zeros(bscan.shape, bool)
    count, regions = cv2.connectedComponents(white)
    is_wedge = np.zeros(count, bool)
    for edge, share in zip(edges, (0.02, 0.02, 0.15, 0.15), strict=True):
        is_wedge |= np.bincount(regions[edge], minlength=count) > share * len(regions[edge])
    is_wedge[0] = False
    return cv2.dilate(is_wedge[np.asarray(regions, np.int32)].view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)


@dataclass
class RemoveWedges(Transform):
    """Set white wedges, and the two blurred pixels around them, to black. The result is scaled from 0 to 1."""

    def __call__(self, scan: Scan) -> Scan:
        return replace(scan, pixels=np.stack([bscan * ~white_wedges(bscan) for bscan in scan.brightness()]))

    def describe(self) -> str:
        return "white registration borders were removed"


class RemoveWedgesd(Keyed):
    wraps = RemoveWedges
