"""Shapes on the fundus, from which layers and lesions are built. All distances are in µm."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d


@dataclass(frozen=True)
class Fundus:
    """A grid of A-scans, with the fovea at the origin and the optic disc towards +x. One `vessel_seed` is one eye."""

    x: np.ndarray
    y: np.ndarray
    rng: np.random.Generator
    vessel_seed: int = 0

    @property
    def radius(self) -> np.ndarray:
        return np.hypot(self.x, self.y)

    def noise(self, scale: float) -> np.ndarray:
        """A smooth random field of unit variance, with features about `scale` across."""
        waves = 24
        kx, ky = self.rng.normal(0, 2 / scale, (2, waves))
        across = np.exp(1j * (np.outer(kx, self.x[0]) + self.rng.uniform(0, 2 * np.pi, (waves, 1))))
        return np.einsum("bw,wa->ba", np.exp(1j * np.outer(self.y[:, 0], ky)), across).real * np.sqrt(2 / waves)

    def blur(self, values: np.ndarray, sigma: float) -> np.ndarray:
        """Smoothed along each B-scan."""
        return gaussian_filter1d(values, sigma / abs(self.x[0, 1] - self.x[0, 0]), mode="nearest")

    def distance(self, centre: np.ndarray | tuple[float, float], radius: float, roughness: float = 0) -> np.ndarray:
        """Distance from `centre` in units of `radius`, with an outline as irregular as `roughness`."""
        distance = np.hypot(self.x - centre[0], self.y - centre[1]) / radius
        return distance * np.exp(roughness * self.noise(radius)) if roughness else distance

    def dome(
        self, centre: np.ndarray | tuple[float, float], radius: float, roughness: float = 0, power: float = 1.5
    ) -> np.ndarray:
        """1 at the centre and 0 beyond the radius. A lower `power` gives steeper walls."""
        return np.maximum(1 - self.distance(centre, radius, roughness) ** 2, 0) ** power

    def vessels(self) -> np.ndarray:
        """From 0 to 1: the depth of blood in branches that run towards the fovea and stop short of it."""
        blood, rng = np.zeros_like(self.x), np.random.default_rng(self.vessel_seed)
        wobble, radius = 110 * replace(self, rng=rng).noise(900), self.radius
        for angle in rng.uniform(0, 2 * np.pi, 22):
            along = self.x * np.cos(angle) + self.y * np.sin(angle)
            across = self.y * np.cos(angle) - self.x * np.sin(angle) + wobble + rng.normal(0, 1.2e-4) * along**2
            half_width = np.clip((radius - 600) / 2400, 1e-3, 1.3) * rng.uniform(15, 55)
            inside = (along > 0) * np.maximum(1 - (across / half_width) ** 2, 0)
            blood = np.maximum(blood, np.sqrt(inside) * half_width / 70)
        return blood
