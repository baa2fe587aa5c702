"""Laws and Gabor filter responses. Neither sees a pixel outside the region, such as the bright RPE over a PED."""

from collections.abc import Callable, Iterator
from functools import cache

import cv2
import numpy as np
from skimage.filters import gabor_kernel

LAWS_VECTORS = {"l": (1, 2, 1), "e": (-1, 0, 1), "s": (-1, 2, -1)}
LAWS = tuple(f"laws_{pair}" for pair in ("ll", "ee", "ss", "le", "es", "ls"))
GABOR_FILTERS = tuple((angle, frequency) for angle in (0, 45, 90, 135) for frequency in (0.1, 0.4))
GABOR = tuple(f"gabor_{angle}_{frequency}_{name}" for angle, frequency in GABOR_FILTERS for name in ("mean", "sd"))
Moments = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]  # of responses, where a mask is true


def _filtered(images: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return np.stack([cv2.sepFilter2D(image, -1, across, down, borderType=cv2.BORDER_CONSTANT) for image in images])


def laws(images: np.ndarray, masks: np.ndarray, moments: Moments) -> Iterator[np.ndarray]:
    """The SD of each 3 × 3 response where the kernel fits, averaged with that of the transposed kernel."""
    values, ones = images.astype(np.float32), np.ones(3)
    fits = _filtered(masks.astype(np.float32), ones, ones) == 9
    for name in LAWS:
        vectors = [np.array(LAWS_VECTORS[letter], float) for letter in name[-2:]]
        orders = [vectors] if name[-1] == name[-2] else [vectors, vectors[::-1]]
        yield np.mean([moments(_filtered(values, *order), fits)[1] for order in orders], axis=0)


@cache
def _gabor_parts(angle: int, frequency: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The complex kernel as a column times a row, and the sum of its real part."""
    kernel = gabor_kernel(frequency, np.radians(angle))
    middle = len(kernel) // 2
    return kernel[:, middle] / kernel[middle, middle], kernel[middle], float(kernel.real.sum())


def gabor(images: np.ndarray, masks: np.ndarray, moments: Moments) -> Iterator[np.ndarray]:
    """The mean and SD of each real response, on pixels from −0.5 to 0.5.

    Near the region's edge, the part of the kernel that lies inside is scaled up to the whole one's energy. A PED
    that is lower than the kernel then has the texture of a tall one.
    """
    values, inside = images / np.float32(255) - 0.5, masks.astype(np.float32)
    level = values[masks].mean()
    values = (values - level) * inside
    for angle, frequency in GABOR_FILTERS:
        down, across, gain = _gabor_parts(angle, frequency)
        response = _filtered(values, down.real.copy(), across.real.copy())
        if angle % 90:
            response -= _filtered(values, down.imag.copy(), across.imag.copy())
        energy = _filtered(inside, *(np.abs(part) ** 2 / np.sum(np.abs(part) ** 2) for part in (down, across)))
        yield from moments(response / np.sqrt(np.maximum(energy, 1e-6)) + level * gain, masks)
