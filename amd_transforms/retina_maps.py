"""Thicknesses and volumes of a segmented scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from monai.transforms import Transform

from amd_transforms.dictionary import Measuring, as_record
from amd_transforms.scan import LESIONS, Scan
from amd_transforms.segment_retina import working_size

RINGS_UM = {"centre": (0, 500), "inner": (500, 1500), "outer": (1500, 3000)}
GRID_UM, COVERED = 25, 0.75
BARE_RPE_UM = 22
TRUSTED_ROWS, DOUBTFUL = 1.5, 0.8


def confidence(scan: Scan) -> np.ndarray:
    """For each B-scan, the share of A-scans whose boundaries are expected within 1.5 network rows, about 11 µm."""
    assert scan.doubt is not None
    return (scan.doubt * working_size(scan)[0] / scan.pixels.shape[1] < TRUSTED_ROWS).mean(axis=1)


class RetinaMaps:
    """Heights in µm for each A-scan, and their means over regions about the scan's centre."""

    def __init__(self, scan: Scan) -> None:
        self.scan, (self.axial_um,) = scan, scan.spacing.require("axial_um")
        self.is_volume = len(scan.pixels) > 1

    def thickness(self, top: str, bottom: str) -> np.ndarray:
        return (self.scan.boundary(bottom) - self.scan.boundary(top)) * self.axial_um

    def lesion(self, name: str) -> np.ndarray:
        heights = self.scan.region(name).sum(axis=1, dtype=np.uint16) * self.axial_um
        return np.where(np.isnan(self.scan.boundary("ilm")), np.nan, heights)

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Fine (x, y) in µm, to the right and towards superior. A single B-scan gives a line."""
        axis = np.arange(-3000 + GRID_UM / 2, 3000, GRID_UM)
        x, y = np.meshgrid(axis, axis if self.is_volume else [0.0])
        return x, y

    def on_grid(self, heights: np.ndarray) -> np.ndarray:
        """Interpolated linearly, across a B-scan without a retina too. NaN outside the scan."""
        (x, y), (bscan, ascan), spacing = self.grid, self.scan.centre, self.scan.spacing
        columns, shown = ascan + x[0] / spacing.require("lateral_um")[0], np.flatnonzero(np.isfinite(heights[:, 0]))
        rows = np.stack(
            [np.interp(columns, np.arange(heights.shape[1]), row, np.nan, np.nan) for row in heights[shown]]
        )
        if not self.is_volume:
            return rows
        at = np.interp(bscan + y[:, 0] / spacing.require("bscan_um")[0], shown, np.arange(len(shown)), np.nan, np.nan)
        low, share = np.nan_to_num(at).astype(int), (at % 1)[:, None]
        return rows[low] * (1 - share) + rows[np.minimum(low + 1, len(rows) - 1)] * share

    def ring(self, inner_um: float, outer_um: float) -> np.ndarray:
        radius = np.hypot(*self.grid)
        return (radius >= inner_um) & (radius < outer_um)

    def mean(self, heights: np.ndarray, region: np.ndarray, covered: float = COVERED) -> float:
        """NaN where the scan covers too little of the region."""
        values = self.on_grid(heights)[region]
        return float(np.nanmean(values)) if np.isfinite(values).mean() >= covered else np.nan

    def sectors(self) -> dict[str, np.ndarray]:
        """The ETDRS grid. Without the eye, its sides are called as they lie in the picture."""
        x, y = self.grid
        right, left = {"OD": ("nasal", "temporal"), "OS": ("temporal", "nasal"), None: ("right", "left")}[self.scan.eye]
        sides = {"superior": y > abs(x), right: x >= abs(y), "inferior": -y > abs(x), left: -x >= abs(y)}
        around = {
            f"{name}_{side}": self.ring(*RINGS_UM[name]) & part
            for name in ("inner", "outer")
            for side, part in sides.items()
        }
        return {"centre": self.ring(*RINGS_UM["centre"])} | around


def measure_retina(scan: Scan) -> dict[str, float]:
    """Whatever the scan's extent and spacing allow. `cst_um` is ILM to Bruch's membrane, and NaN without a volume."""
    assert scan.labels is not None
    spacing, pixels = scan.spacing, np.bincount(scan.labels[scan.labels > 0], minlength=len(LESIONS) + 1)[1:]
    found = {"cst_um": np.nan, "cst_rpe_um": np.nan} | {
        f"{name}_pixels": n for name, n in zip(LESIONS, pixels, strict=True)
    }
    if not spacing.axial_um:
        return found
    maps, (bscan, ascan) = RetinaMaps(scan), scan.centre
    whole = maps.thickness("ilm", "bm")
    found |= {"centre_point_um": whole[round(bscan), round(ascan)], "ped_height_um": np.nanmax(maps.lesion("ped"))}
    if not spacing.lateral_um or (maps.is_volume and not spacing.bscan_um):
        return found
    centre, areas = maps.ring(*RINGS_UM["centre"]), pixels * spacing.axial_um * spacing.lateral_um / 1e6
    if not maps.is_volume:
        return (
            found
            | {"central_line_um": maps.mean(whole, centre)}
            | {f"{n}_mm2": a for n, a in zip(LESIONS, areas, strict=True)}
        )
    sectors = {name: (maps.mean(whole, region), region.sum() * GRID_UM**2) for name, region in maps.sectors().items()}
    return found | {
        "cst_um": sectors["centre"][0],
        "cst_rpe_um": maps.mean(maps.thickness("ilm", "rpe_top"), centre),
        **{f"{name}_um": mean for name, (mean, _) in sectors.items() if name != "centre"},
        "retinal_volume_mm3": sum(mean * area for mean, area in sectors.values()) / 1e9,
        **{f"{name}_nl": area * (spacing.bscan_um or 0) for name, area in zip(LESIONS, areas, strict=True)},
    }


@dataclass
class Biomarkers(Transform):
    """Named measures of a segmented scan, for a model that can be read.

    Lesions count by the square root of their mean height within 2.5 mm, which suits any field and tames large ones.
    """

    def __call__(self, scan: Scan) -> np.ndarray:
        maps = RetinaMaps(scan)
        centre, inner, wide = maps.ring(0, 500), maps.ring(500, 1500), maps.ring(0, 2500)
        rpe, ped = maps.thickness("rpe_top", "rpe_bottom"), maps.lesion("ped")
        lesions = {name: maps.lesion(name) for name in LESIONS} | {
            "drusen": np.maximum(maps.thickness("rpe_bottom", "bm") - ped, 0),
            "rpe_loss": np.where(np.isnan(rpe), np.nan, rpe < BARE_RPE_UM),
        }
        measures = {
            "segmented_cst": maps.mean(maps.thickness("ilm", "bm"), centre),
            "inner_retina": maps.mean(maps.thickness("ilm", "opl"), inner),
            "central_onl": maps.mean(maps.thickness("opl", "elm"), centre),
            "central_inner_segments": maps.mean(maps.thickness("elm", "ez"), centre),
            "central_rpe": maps.mean(rpe, centre),
            "ped_height": np.nanmax(ped),
            **{name: np.sqrt(maps.mean(heights, wide, covered=0.3)) for name, heights in lesions.items()},
        }
        return as_record(measures)

    def describe(self) -> str:
        return "thicknesses and lesion sizes were measured"


class Biomarkersd(Measuring):
    wraps = Biomarkers
