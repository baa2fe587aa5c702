"""Layers and lesions from a segmenting network."""

import hashlib
from dataclasses import replace
from typing import Any

import cv2
import numba
import numpy as np
import torch
from monai.transforms import Transform
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d

from amd_transforms.dictionary import Keyed
from amd_transforms.errors import ScanError
from amd_transforms.remove_wedges import white_wedges
from amd_transforms.scan import BOUNDARIES, LESIONS, Scan
from amd_transforms.shortest_path import shortest_path

AXIAL_UM, LATERAL_UM, MULTIPLE = 7.5, 23.0, 32  # what the network expects
USUAL_SIDE = 256  # devices image about 2 mm by 6 mm, which is this many of those pixels
CHUNK, SURE, STEP_COST, NEAR, STIFFNESS = 4, 5.0, 1.0, 3, 1000.0
MIN_CONTRAST = 0.5  # of the retina over the rest of its B-scan, in SD
MIN_PED_UM = (350, 25)  # width and height; a smaller elevation is a druse
MIN_FLUID_PIXELS = 4


def rough_spacing(scan: Scan) -> tuple[float, float]:
    """Axial and lateral, guessed where unknown. The network tolerates a wrong guess, and no measure uses one."""
    _, depth, width = scan.pixels.shape
    spacing = scan.spacing
    return spacing.axial_um or USUAL_SIDE * AXIAL_UM / depth, spacing.lateral_um or USUAL_SIDE * LATERAL_UM / width


def working_size(scan: Scan) -> tuple[int, int]:
    """The (depth, width) at which the network sees a scan."""
    sides = np.multiply(scan.pixels.shape[1:], rough_spacing(scan)) / (AXIAL_UM, LATERAL_UM)
    depth, width = (MULTIPLE * max(2, round(side / MULTIPLE)) for side in sides)
    return depth, width


def shrink(bscan: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A B-scan from 0 to 1 as the network takes it."""
    growing = size[0] > bscan.shape[0] or size[1] > bscan.shape[1]
    return cv2.resize(
        bscan * ~white_wedges(bscan), size[::-1], interpolation=cv2.INTER_LINEAR if growing else cv2.INTER_AREA
    )


def target_maps(boundaries: np.ndarray, labels: np.ndarray | None, depth: int) -> np.ndarray:
    """What the network should give for one B-scan, from (boundary, A-scan) in rows and its labels. NaN is unknown."""
    below = np.clip(np.arange(1, depth + 1, dtype=np.float32)[:, None] - boundaries[:, None].astype(np.float32), 0, 1)
    lesions = np.full((len(LESIONS), *below.shape[1:]), np.nan, np.float32)
    if labels is not None:
        lesions[:] = labels == np.arange(1, len(LESIONS) + 1)[:, None, None]
    return np.concatenate([below, lesions])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _trace(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest smooth boundary in a map of "below" logits, and the rows of each column that disagree with it."""
    (depth, width), top, bottom = logits.shape, 0, len(logits)
    while top < depth - 1 and not np.any(logits[top] >= -SURE):
        top += 1
    while bottom > top + 1 and not np.any(logits[bottom - 1] <= SURE):
        bottom -= 1
    cost = np.zeros((bottom - top + 1, width), np.float32)
    for row in range(top, bottom):
        for column in range(width):
            cost[row - top + 1, column] = cost[row - top, column] + min(max(logits[row, column], -SURE), SURE)
    path, doubt = top + shortest_path(cost, STEP_COST), np.zeros(width)
    rows = path.astype(np.float64)
    for row in range(top, bottom):
        for column in range(width):
            side = 1 if row >= path[column] else -1
            if side * logits[row, column] < SURE:
                against = 1 / (1 + np.exp(np.float32(side) * logits[row, column]))
                doubt[column] += against
                rows[column] += side * against * (-NEAR <= row - path[column] < NEAR)
    return rows, doubt


def _taut(rows: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """A smoothing spline that follows sure columns and bridges doubtful ones, as Bruch's membrane does under a PED."""
    ones, trust = np.ones(len(rows) - 2), (doubt**2 + 0.1) ** -1.5
    bends = [np.r_[0, 0, ones], np.r_[0, np.convolve(ones, [-2, -2])], np.convolve(ones, [1, 4, 1]) + trust / STIFFNESS]
    return solveh_banded(bends, rows * trust / STIFFNESS)


class SegmentRetina(Transform):
    """Add the seven `BOUNDARIES`, the lesions' `labels` and the `doubt` to a scan, in its own pixels.

    Boundaries are smooth and never cross, and each lesion stays within its layers. A device's own boundaries are
    replaced, so that every export gives the same result. A B-scan without a retina gets NaN, and a scan is refused
    when more than half are so.

    Args:
        network: such as `amd_networks.RetinaUNet`, with its weights.
    """

    def __init__(self, network: Any) -> None:
        self.network = network.eval()

    @property
    def identity(self) -> str:
        """What the result depends on, for a cache."""
        weights = b"".join(weight.cpu().numpy().tobytes() for weight in self.network.state_dict().values())
        return hashlib.sha256(weights).hexdigest() + self.network.active_precision()

    def __call__(self, scan: Scan) -> Scan:
        count, depth, width = scan.pixels.shape
        size, device = working_size(scan), next(self.network.parameters()).device
        small = torch.from_numpy(np.stack([shrink(bscan, size) for bscan in scan.brightness()]))[:, None]
        surfaces, doubt = np.full((count, len(BOUNDARIES), width), np.nan, np.float32), np.full((count, width), np.nan)
        labels = np.zeros(scan.pixels.shape, np.uint8)
        for start in range(0, count, CHUNK):
            with torch.inference_mode():
                maps = self.network(small[start : start + CHUNK].to(device)).contiguous().cpu().numpy()
            for index, logits in enumerate(maps, start):
                rows, errors = np.stack([_trace(logit) for logit in logits[: len(BOUNDARIES)]], axis=1)
                rows[-1] = _taut(rows[-1], errors[-1])
                rows = gaussian_filter1d(np.sort(rows, axis=0), 0.8, mode="nearest")
                if not _stands_out(small[index, 0].numpy(), rows[0], rows[-1]):
                    continue
                stretched = cv2.resize(np.vstack([rows, errors.mean(axis=0)]), (width, len(rows) + 1)) * depth / size[0]
                surfaces[index], doubt[index] = np.sort(stretched[:-1], axis=0), stretched[-1]
                _label(logits[len(BOUNDARIES) :], surfaces[index], labels[index], rough_spacing(scan))
        if (empty := np.isnan(doubt[:, 0])).mean() > 0.5:
            raise ScanError(f"no retina was found in {empty.sum()} of {count} B-scans. Check that it is an OCT scan.")
        return replace(
            scan, boundaries=dict(zip(BOUNDARIES, surfaces.swapaxes(0, 1), strict=True)), labels=labels, doubt=doubt
        )

    def describe(self) -> str:
        return "retinal layers and fluid were segmented by a network that was trained on simulated eyes"


def _stands_out(bscan: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> bool:
    """Whether the traced band is a retina. The network draws lines through noise too."""
    rows = np.arange(len(bscan))[:, None]
    inside = bscan[(rows >= top) & (rows < bottom)]
    return inside.size > 4 * len(top) and bool(inside.mean() - bscan.mean() > MIN_CONTRAST * bscan.std() > 0)


def _label(logits: np.ndarray, surfaces: np.ndarray, labels: np.ndarray, spacing: tuple[float, float]) -> None:
    """Fill one B-scan's `labels`. Fluid is what the network marks, and a PED all that lies under a marked RPE."""
    (depth, width), line = labels.shape, dict(zip(BOUNDARIES, surfaces, strict=True))
    rows = np.arange(depth, dtype=np.float32)[:, None] + 0.5
    for label, (top, bottom) in enumerate((("ilm", "ez"), ("elm", "rpe_top")), 1):
        if (logits[label - 1] > 0).sum() >= MIN_FLUID_PIXELS:
            marked = cv2.resize(logits[label - 1], (width, depth)) > 0
            labels[marked & (rows >= line[top]) & (rows < line[bottom])] = label

    marked = cv2.resize(logits[-1].max(axis=0, keepdims=True), (width, 1))[0] > 0
    for span in detachments(line["bm"] - line["rpe_bottom"], *spacing):
        if marked[span].mean() > 0.3:
            labels[:, span][(rows >= line["rpe_bottom"][span]) & (rows < line["bm"][span])] = len(LESIONS)


def detachments(lift: np.ndarray, axial_um: float, lateral_um: float) -> list[slice]:
    """The runs of A-scans where the RPE's `lift`, in rows, is large enough for a PED."""
    runs = np.flatnonzero(np.diff(np.r_[0, lift * axial_um > MIN_PED_UM[1] / 2, 0])).reshape(-1, 2)
    return [
        slice(left, right)
        for left, right in runs
        if (right - left) * lateral_um >= MIN_PED_UM[0] and lift[left:right].max() * axial_um >= MIN_PED_UM[1]
    ]


class SegmentRetinad(Keyed):
    wraps = SegmentRetina
