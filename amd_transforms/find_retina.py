"""Find the inner limiting membrane (ILM) and the lower end of the bright tissue, with no training and no spacing."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from monai.transforms import Transform
from scipy.ndimage import gaussian_filter1d

from amd_transforms.dictionary import Keyed
from amd_transforms.errors import ScanError
from amd_transforms.scan import Scan
from amd_transforms.shortest_path import shortest_path

# The search runs at one size. Devices image about 2 mm of depth, so a row is about 4 µm.
ROWS, COLUMNS = 496, 256
MEMBRANE_ROWS = 13  # a detached vitreous is thinner than this, and the retina is thicker
MIN_CONTRAST = 3.5  # of tissue over the background, in units of the smoothed noise


def find_retina(bscan: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ILM and the floor of the foreground for each A-scan, in pixel rows. Both are NaN where there is no retina.

    The ILM is the smooth path with tissue below it and none above. Brightness is capped at the level of dim tissue
    first, so that a bright RPE or choroid pulls no harder than the inner retina.
    """
    depth, width = bscan.shape
    image = cv2.resize(bscan, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    smooth = cv2.GaussianBlur(image, (0, 0), sigmaX=1.5, sigmaY=1.5)
    background, noise = _vitreous_level(image, smooth)
    contrast = float(np.percentile(smooth[::2, ::2], 97)) - background
    if contrast <= MIN_CONTRAST * noise:
        return np.full(width, np.nan), np.full(width, np.nan)

    solid = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((MEMBRANE_ROWS, 1), np.uint8), borderValue=0)
    solid = (solid - background) / contrast
    tissue = np.clip((solid - 0.1) / 0.27, 0, 1)
    surely_tissue = np.clip((solid - 0.28) / 0.15, 0, 1)  # a hazy vitreous stays below this
    just_above = cv2.blur(tissue, (1, 24), anchor=(0, 23), borderType=cv2.BORDER_CONSTANT)
    rough = shortest_path(0.04 * np.cumsum(surely_tissue, axis=0) + 0.7 * just_above - _rise(tissue, 12), 0.1)
    ilm = _sharpen(np.minimum(image, background + 0.8 * contrast) / contrast, rough)

    deep = cv2.blur(smooth, (25, 9)) > background + 0.4 * contrast
    floor = np.where(deep.any(axis=0), ROWS - deep[::-1].argmax(axis=0), ilm)
    floor = np.maximum(gaussian_filter1d(floor.astype(float), 8, mode="nearest"), ilm)
    centres = (np.arange(width) + 0.5) * COLUMNS / width - 0.5
    ilm, floor = (np.interp(centres, np.arange(COLUMNS), rows) * depth / ROWS for rows in (ilm, floor))
    return ilm, floor


def _vitreous_level(image: np.ndarray, smooth: np.ndarray) -> tuple[float, float]:
    """Typical brightness above the retina and its noise, leaving out black padding."""
    filled = cv2.blur(image, (9, 9)) > 1e-4
    if not filled.any():
        return 0.0, 0.0
    dark, bright = np.percentile(smooth[filled][::3], [20, 97])
    before_tissue = ~np.maximum.accumulate(smooth > dark + 0.45 * (bright - dark), axis=0)
    # A vitreous that was masked, or cut off by the frame, shows nothing but black.
    vitreous = smooth[before_tissue & filled]
    if len(vitreous) < 0.3 * before_tissue.sum() or not len(vitreous):
        return float(min(dark, np.median(smooth[0]))), 0.0
    low, middle = np.percentile(vitreous[::3], [16, 50])
    return float(middle), float(middle - low)


def _rise(image: np.ndarray, rows: int) -> np.ndarray:
    """Mean of `rows` pixels below each pixel's top edge, minus the mean of those above."""
    kernel = np.repeat(np.array([-1, 1], np.float32) / rows, rows)[:, None]
    return cv2.filter2D(image, -1, kernel, anchor=(0, rows), borderType=cv2.BORDER_CONSTANT)


def _sharpen(image: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Move a path to the steepest edge within a few rows, judged along the path so that slopes stay sharp."""
    offsets = np.arange(-7, 14)[:, None]
    guide = gaussian_filter1d(rough.astype(float), 1.0, mode="nearest").round().astype(int)
    band = np.take_along_axis(image, np.clip(guide + offsets, 0, ROWS - 1), axis=0)
    edge = _rise(cv2.GaussianBlur(band, (7, 1), 1.2), 3)[4:-4]
    rows = guide + offsets[4 + shortest_path(-edge, 0.05), 0]
    return np.clip(gaussian_filter1d(rows.astype(float), 1.0, mode="nearest"), 0, ROWS)


@dataclass
class FindRetina(Transform):
    """Add the boundaries `ilm` and `floor` to a scan whose white wedges are removed.

    A device's own ILM is replaced, so that every export format gives the same result. A scan is refused when fewer
    than half of its B-scans show a retina.
    """

    def __call__(self, scan: Scan) -> Scan:
        ilm, floor = np.stack([find_retina(bscan) for bscan in scan.brightness()], axis=1)
        if (empty := np.isnan(ilm[:, 0])).mean() > 0.5:
            raise ScanError(
                f"no retina was found in {empty.sum()} of {len(ilm)} B-scans. Check that it is an OCT scan."
            )
        return replace(scan, boundaries={**scan.boundaries, "ilm": ilm, "floor": floor})

    def describe(self) -> str:
        return "the inner limiting membrane (ILM) was traced automatically"


class FindRetinad(Keyed):
    wraps = FindRetina


def retina_boundary(scan: Scan, name: str) -> np.ndarray:
    """A boundary that `FindRetina` has added."""
    if name not in scan.boundaries:
        raise ScanError(f"it has no {name} boundary. Put FindRetina earlier in the preprocessing.")
    return scan.boundaries[name]
