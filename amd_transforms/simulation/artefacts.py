"""What real exports do to a B-scan, beyond the simulated camera."""

import cv2
import numpy as np
from scipy.special import expit

from amd_transforms.simulation.variety import log_uniform


def spoil(bscan: np.ndarray, ilm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An 8-bit B-scan with random shadows, haze, contrast, noise and wedges, from 0 to 1. No boundary moves."""
    image, (depth, width) = bscan.astype(np.float32) / 255, bscan.shape
    rows, columns = np.arange(depth, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)

    def field(down: int | np.integer, across: int | np.integer) -> np.ndarray:
        return cv2.resize(
            rng.standard_normal((down, across), np.float32), (width, depth), interpolation=cv2.INTER_CUBIC
        )

    def often(share: float) -> bool:
        return rng.random() < share

    vitreous, dark = rows < ilm - 1, float(np.percentile(image[::4, ::4], 15))
    if often(0.4):
        image += vitreous * rng.uniform(0, 0.12) * np.maximum(field(*rng.integers(3, 30, 2)) + rng.uniform(-1, 0.5), 0)
    if often(0.25):  # a hyaloid that lifts off here and there
        gap = np.maximum(rng.uniform(-8, 16) + rng.uniform(4, 22) * field(1, rng.integers(3, 7))[0], 0)
        line = np.exp(-(((rows - cv2.blur(ilm[None], (25, 1)) + gap) / rng.uniform(0.5, 1.3)) ** 2))
        image += vitreous * line * rng.uniform(0.08, 0.45) * np.exp(0.3 * field(1, 20))
    if often(0.3):  # or arches away from it, and glints where the beam meets it squarely
        root = rng.integers(width)
        arch = ilm[root] - rng.uniform(15, 90) * (1 - np.exp(-np.abs(columns - columns[root]) / rng.uniform(0.08, 0.7)))
        line = np.exp(-(((rows - arch) / (rng.uniform(0.7, 2.8) * np.hypot(1, np.gradient(arch)))) ** 2))
        gel = (rows < arch) * rng.uniform(0, 0.08) * expit(2 * field(6, 6))
        image += vitreous * (gel + line * rng.uniform(0.08, 0.4) * expit(3 * field(1, 5) + 1))
    for _ in range(rng.poisson(0.25)):  # floaters
        image += vitreous * rng.uniform(0.1, 0.5) * (field(depth // 3, width // 3) > 2.9)
    for _ in range(rng.poisson(0.6)):  # shadows, and the pupil's edge
        shade = np.exp(-(((columns - rng.uniform(-1.2, 1.2)) / log_uniform(rng, 0.01, 0.5)) ** 2))
        image = dark + (image - dark) * (1 - rng.uniform(0.1, 0.65) * shade)
    image = image.clip(0, 1) * np.exp(rng.uniform(0, 0.1) * field(3, 3))
    image = (image / max(float(np.percentile(image[::2, ::2], 100 - 1.5 * rng.random() ** 3)), 0.05)).clip(0, 1)
    image **= log_uniform(rng, 0.75, 2.1)

    if often(0.4):
        soft = cv2.GaussianBlur(image, (0, 0), sigmaX=rng.uniform(0.3, 1.1), sigmaY=rng.uniform(0.3, 0.9))
        image = soft if often(0.7) else 2 * image - soft
    noise = rng.standard_normal(image.shape, np.float32)
    if often(0.4):
        noise = 1.8 * cv2.GaussianBlur(noise, (0, 0), sigmaX=rng.uniform(0.3, 1.2), sigmaY=0.5)
    image += log_uniform(rng, 0.003, 0.07) * noise * (1 + rng.uniform(-0.7, 0.7) * image) + rng.uniform(-0.08, 0.2)
    if often(0.25):  # a device that clips its noise leaves black specks on grey
        floor = rng.uniform(0.08, 0.25)
        speck = rng.uniform(0.4, 1.2) * floor * np.minimum(field(int(depth * 0.8), int(width * 0.8)), 0.3) / 2
        image = np.maximum(image, floor) + speck * (image < 1.5 * floor)
    if often(0.2):
        image += 0.012 * rng.standard_normal((depth, 1), np.float32)
    image = image.clip(0, 1.2) / 1.2 if often(0.8) else image.clip(0, 1)

    if often(0.4):  # white wedges are made black before the network sees them
        slope = rng.normal(0, 14) * columns
        if often(0.7):
            image[rows < np.minimum(rng.uniform(-10, 40) + slope, ilm - 2)] = 0
        if often(0.7):
            image[rows > np.maximum(depth - rng.uniform(-10, 60) + slope, ilm + rng.uniform(55, 120))] = 0
        if often(0.3):
            image[:, np.abs(columns + rng.uniform(-0.04, 0.04)) > 1] = 0
    return image.astype(np.float32)
