"""Scan geometries of real devices, with the look of their images."""

from dataclasses import dataclass

import numpy as np

from amd_transforms.scan import Spacing


@dataclass(frozen=True)
class Device:
    """`frames` is the number averaged, which calms speckle. `log_share` blends a log display with a fourth root."""

    shape: tuple[int, int, int]
    bscan_um: float
    axial_um: float
    lateral_um: float
    frames: tuple[float, float] = (6, 20)
    log_share: tuple[float, float] = (0.0, 1.0)
    noise: tuple[float, float] = (0.8e-4, 3e-4)

    @property
    def spacing(self) -> Spacing:
        return Spacing(bscan_um=self.bscan_um, axial_um=self.axial_um, lateral_um=self.lateral_um, origin="header")

    def grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Each A-scan's distance from the centre, in µm: to the right, and towards superior."""
        count, _, width = self.shape
        x, y = np.meshgrid(
            (np.arange(width) - (width - 1) / 2) * self.lateral_um, (np.arange(count) - count // 2) * self.bscan_um
        )
        return x, y


DEVICES = {
    "spectralis_49": Device((49, 496, 512), 122.0, 3.87, 11.5),
    "spectralis_25": Device((25, 496, 512), 244.0, 3.87, 11.5),
    "spectralis_19": Device((19, 496, 768), 240.0, 3.87, 5.8),
    "spectralis_61": Device((61, 496, 768), 120.0, 3.87, 11.4),
    "spectralis_line": Device((1, 496, 512), 120.0, 3.87, 11.5),
    "bioptigen": Device((100, 512, 1000), 67.0, 3.24, 6.7, (1.5, 2.5), (0.8, 1.0), (8e-4, 16e-4)),
    "cirrus": Device((128, 1024, 512), 47.0, 1.95, 11.7, (1.2, 2), (0.6, 1.0), (4e-4, 10e-4)),
    "topcon": Device((128, 885, 512), 47.0, 2.6, 11.7, (1.2, 2), (0.0, 0.4), (1e-4, 3e-4)),
    "draft": Device((19, 160, 160), 240.0, 12.0, 36.0),  # no real device: small enough for quick trials
}
