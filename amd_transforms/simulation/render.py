"""From reflectivity to a B-scan: attenuation, blur, speckle, noise and the display curve."""

import cv2
import numba
import numpy as np

from amd_transforms.readers.heidelberg import display
from amd_transforms.simulation.devices import Device


@numba.njit(cache=True, nogil=True)
def paint(tops: np.ndarray, reflectivity: np.ndarray, attenuation: np.ndarray, depth: int) -> np.ndarray:
    """The light returned from each pixel. Inputs are (band, A-scan) in pixel rows; a pixel may hold several bands."""
    bands, width = tops.shape
    image = np.zeros((width, depth), np.float32)
    for column in range(width):
        light = 1.0
        for band in range(bands):
            top = min(max(tops[band, column], 0.0), depth)
            bottom = min(max(tops[band + 1, column], 0.0), depth) if band + 1 < bands else depth
            loss = attenuation[band, column]
            for row in range(int(top), int(np.ceil(bottom))):
                share = min(bottom, row + 1) - max(top, row)
                image[column, row] += light * share * reflectivity[band, column]
                light /= 1 + loss * share
    return image.T.copy()


class Texture:
    """Crops of one random field at random offsets, which costs far less than a new field for every B-scan."""

    MARGIN = 96

    def __init__(self, field: np.ndarray, rng: np.random.Generator) -> None:
        self.field, self.rng = field.astype(np.float32), rng

    @classmethod
    def white(cls, device: Device, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal(np.add(device.shape[1:], cls.MARGIN), np.float32)

    @classmethod
    def smooth(cls, device: Device, rng: np.random.Generator, axial_um: float, lateral_um: float) -> np.ndarray:
        """Gaussian noise of unit variance with the given grain."""
        sigma_x, sigma_y = lateral_um / device.lateral_um, axial_um / device.axial_um
        field = cv2.GaussianBlur(cls.white(device, rng), (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
        return field / field.std()

    def crop(self) -> np.ndarray:
        row, column = self.rng.integers(0, self.MARGIN, 2)
        return self.field[row : row - self.MARGIN, column : column - self.MARGIN]


class Camera:
    """One sitting at a device, with its own signal strength, focus and contrast."""

    def __init__(self, device: Device, rng: np.random.Generator) -> None:
        self.device, self.rng = device, rng
        self.gain, self.log_share = rng.lognormal(0, 0.25), rng.uniform(*device.log_share)
        self.blur_um = rng.uniform(2.0, 3.2), rng.uniform(5, 10)
        frames, floor = rng.uniform(*device.frames), rng.uniform(*device.noise)
        spread = np.sqrt(np.log1p(1 / frames) + 0.03)
        self.speckle = Texture(np.exp(spread * Texture.smooth(device, rng, 2.4, 5) - spread**2 / 2), rng)
        # Devices subtract the mean background, which leaves many pixels at zero.
        self.noise = Texture(floor * (0.5 + Texture.smooth(device, rng, 2.4, 4)), rng)

    def expose(self, light: np.ndarray) -> np.ndarray:
        sigma_y, sigma_x = self.blur_um[0] / self.device.axial_um, self.blur_um[1] / self.device.lateral_um
        raw = cv2.GaussianBlur(light, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
        raw *= self.speckle.crop() * float(self.gain * self.rng.lognormal(0, 0.08))
        raw = np.clip(raw + self.noise.crop(), 0, 1)
        fourth_root = (255 * np.sqrt(np.sqrt(raw))).astype(np.uint8)
        return cv2.addWeighted(display(raw), self.log_share, fourth_root, 1 - self.log_share, 0)
