"""The MATLAB files of the public Duke AMD set (Bioptigen). They hold no spacing and no eye."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat

from amd_transforms.errors import ScanError
from amd_transforms.readers.limits import check_size
from amd_transforms.scan import Scan

LAYERS = ("ilm", "rpe_top", "bm")


def read_duke_mat(path: Path) -> Scan:
    """`images` is (depth, A-scan, B-scan), and `layerMaps` is (B-scan, A-scan, layer) in MATLAB's 1-based rows."""
    shapes = {name: shape for name, shape, _ in whosmat(path) if name in ("images", "layerMaps")}
    if "images" not in shapes:
        raise ScanError("it has no variable `images`, so it is not in the layout of the Duke AMD set.")
    for shape in shapes.values():
        check_size(shape)
    content = loadmat(path, variable_names=list(shapes))
    pixels = np.ascontiguousarray(np.atleast_3d(content["images"]).transpose(2, 0, 1))
    if "layerMaps" not in shapes:
        return Scan(pixels)
    surfaces = np.moveaxis(content["layerMaps"], 2, 0).astype(np.float32) - 1
    return Scan(pixels, boundaries=dict(zip(LAYERS, surfaces, strict=True)))
