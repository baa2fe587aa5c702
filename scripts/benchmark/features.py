"""Radiomics against pyfeats, and the segmenter against a ResNet-50."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from amd_networks import Encoder
from amd_transforms import SegmentRetina
from amd_transforms.simulation import DEVICES, Device, Disease, draw_eye
from amd_transforms.texture import feature_maps, texture_features
from amd_workflows.bundle import load_segmenter
from scripts.benchmark.timing import SEED, Rows, seconds


def radiomics(_: Path) -> Rows:
    import pyfeats

    def theirs(image: np.ndarray, mask: np.ndarray) -> None:
        pyfeats.fos(image, mask), pyfeats.glcm_features(image * mask), pyfeats.lte_measures(image, mask, 3)
        pyfeats.gt_features(image / 255 - 0.5, mask, 4, [0.1, 0.4])

    for height, radius in ((110, 420), (350, 1300)):
        disease = Disease(ped_height=height, ped_radius=radius)
        eye = draw_eye(Device((1, 496, 1536), 120.0, 3.87, 5.7), disease, np.random.default_rng(SEED))
        image, mask = eye.scan.pixels[0], (eye.labels[0] == 3).view(np.uint8)
        box, size = np.ix_(mask.any(axis=1), mask.any(axis=0)), f"a PED of {mask.sum():,} px"
        ours = seconds(partial(texture_features, image, mask), 5)
        yield "52 features (s), against pyfeats on the B-scan", size, ours, seconds(partial(theirs, image, mask))
        yield (
            "52 features (s), against pyfeats on the PED's box",
            size,
            ours,
            seconds(partial(theirs, image[box], mask[box])),
        )
        windows = [
            np.s_[row - 10 : row + 10, column - 10 : column + 10]
            for row, column in np.argwhere(mask)[:: mask.sum() // 100]
        ]
        calls = {"entropy": pyfeats.fos, "glcm_entropy": lambda window, inside: pyfeats.glcm_features(window * inside)}
        for name, call in calls.items():
            each = np.mean([seconds(partial(call, image[window], mask[window])) for window in windows])
            yield (
                f"A map of {name} (s)",
                size,
                seconds(partial(feature_maps, image, mask, [name]), 3),
                each * mask.sum(),
            )


@torch.inference_mode()
def segmentation(_: Path) -> Rows:
    segment, resnet = SegmentRetina(load_segmenter()), Encoder("resnet50.tv_in1k", size=(224, 336)).eval()
    scan = draw_eye(DEVICES["spectralis_49"], Disease(cst_um=450, ped_height=200), np.random.default_rng(SEED)).scan
    for count in (5, 49):
        times = (
            seconds(work, 2)
            for work in (partial(segment, scan.take(np.arange(count))), partial(resnet, torch.rand(count, 1, 224, 336)))
        )
        yield "Segmenting (s), against a ResNet-50 pass", f"{count} B-scans", next(times), next(times)
