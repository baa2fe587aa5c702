"""Fundus images of a simulated eye."""

from dataclasses import replace

import cv2
import numpy as np

from amd_transforms.simulation.draw_eye import SimulatedEye


def photograph(
    eye: SimulatedEye, size: int, pixel_um: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit image, a little turned, scaled and shifted, and the 2 × 3 map onto its pixels from (x, y) in µm.

    Those start at the fovea, and run to the right and downwards.
    """
    axis = (np.arange(size) - (size - 1) / 2) * pixel_um
    x, y = np.meshgrid(axis, axis)
    retina = replace(eye.fundus, x=x if eye.scan.eye == "OD" else -x, y=-y, rng=rng)
    light = 0.55 * np.exp(
        0.08 * retina.noise(2500) + 0.03 * retina.noise(200) - 0.3 * np.exp(-((retina.radius / 700) ** 2))
    )
    light *= 1 - 0.6 * cv2.GaussianBlur(retina.vessels(), (0, 0), 1)

    middle = (size - 1) / 2
    move = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 2.5), rng.normal(1, 0.03))
    move = move + np.c_[np.zeros((2, 2)), rng.normal(0, 150 / pixel_um, 2)]
    image = cv2.warpAffine(light, move, (size, size), borderMode=cv2.BORDER_REPLICATE) + rng.normal(0, 0.02, x.shape)
    from_um = np.array([[1 / pixel_um, 0, middle], [0, 1 / pixel_um, middle], [0, 0, 1]])
    return cv2.convertScaleAbs(image.clip(0, 1), alpha=255), move @ from_um
