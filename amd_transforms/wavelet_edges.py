"""Edge images from the Haar wavelet."""

from dataclasses import dataclass

import numpy as np
import pywt
import torch
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed


@dataclass
class WaveletEdges(Transform):
    """The length of each pixel's three Haar details, standardised per B-scan. It takes a tensor (..., depth, A-scan).

    The transform is stationary, so the size stays and an edge is as strong on an even row as on an odd one. A pixel's
    edge is with those above it and to its left.
    """

    def __call__(self, volume: torch.Tensor) -> torch.Tensor:
        depth, width = volume.shape[-2:]
        padding = [(0, 0)] * (volume.ndim - 2) + [(1, 1 - depth % 2), (1, 1 - width % 2)]
        ((_, details),) = pywt.swt2(np.pad(np.asarray(volume), padding, mode="edge"), "haar", level=1)
        edges = np.linalg.norm(details, axis=0)[..., :depth, :width]
        centre, spread = edges.mean(axis=(-2, -1), keepdims=True), edges.std(axis=(-2, -1), keepdims=True)
        return torch.from_numpy((edges - centre) / np.maximum(spread, 1e-6))

    def describe(self) -> str:
        return "each B-scan was replaced by its standardised Haar wavelet edges"


class WaveletEdgesd(Keyed):
    wraps = WaveletEdges
