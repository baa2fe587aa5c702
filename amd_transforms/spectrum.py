"""B-scans as their spatial frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from monai.transforms import Transform
from scipy.fft import rfft2

from amd_transforms.dictionary import Measuring


@dataclass(kw_only=True)
class LogSpectra(Transform):
    """log(1 + amplitude) of the B-scans in a tensor (1, B-scan, depth, A-scan), as (B-scan, frequency).

    Each is first shrunk to `size`, which drops its highest frequencies. Blank B-scans are left out, and so is the
    mirrored half of each spectrum.
    """

    size: Sequence[int]

    def __call__(self, volume: torch.Tensor) -> np.ndarray:
        shown = [bscan for bscan in np.asarray(volume[0]) if np.ptp(bscan)]
        small = [cv2.resize(bscan, (self.size[1], self.size[0]), interpolation=cv2.INTER_AREA) for bscan in shown]
        return np.log1p(np.abs(rfft2(small))).reshape(len(small), -1).astype(np.float16)

    def describe(self) -> str:
        return f"each B-scan's Fourier spectrum was taken at {self.size[0]} × {self.size[1]} pixels"


class LogSpectrad(Measuring):
    wraps = LogSpectra
