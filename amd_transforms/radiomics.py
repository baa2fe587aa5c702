"""Texture and size of a scan's lesions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from monai.transforms import Transform

from amd_transforms.dictionary import Keyed, Measuring, as_record
from amd_transforms.errors import ScanError
from amd_transforms.scan import LESIONS, Scan
from amd_transforms.texture import texture_features


@dataclass(kw_only=True)
class SelectRegion(Transform):
    """Keep the B-scans that hold any of `regions`, or with `foveal` only one. The first region must be there.

    That one is the B-scan through the fovea, or the one with most of the first region where the fovea's has none.
    """

    regions: Sequence[str] = ("ped",)
    foveal: bool = False

    def __post_init__(self) -> None:
        if not self.regions or not set(self.regions) <= set(LESIONS):
            raise ScanError(f"--regions takes {', '.join(LESIONS)}, not {self.regions}.")

    def __call__(self, scan: Scan) -> Scan:
        areas = np.array([np.count_nonzero(scan.region(name), axis=(1, 2)) for name in self.regions])
        if not areas[0].any():
            raise ScanError(
                f"no {self.regions[0]} was found or outlined in it. If it has one, add a `ped_mask` column."
            )
        bscan, ascan = scan.centre
        main = round(bscan) if areas[0, round(bscan)] else int(areas[0].argmax())
        return replace(scan, fovea=(main, ascan)).take(
            np.array([main]) if self.foveal else np.flatnonzero(areas.any(0))
        )

    def describe(self) -> str:
        return "the foveal B-scan was taken" if self.foveal else "every B-scan through the lesion was taken"


@dataclass(kw_only=True)
class Radiomics(Transform):
    """The 52 `texture_features` of each region, named like `ped_entropy`. It needs 8-bit pixels."""

    regions: Sequence[str] = ("ped",)

    def __call__(self, scan: Scan) -> np.ndarray:
        found = {region: texture_features(scan.pixels, scan.region(region)) for region in self.regions}
        return as_record({f"{region}_{name}": value for region in found for name, value in found[region].items()})

    def describe(self) -> str:
        return f"52 first-order, GLCM, Laws and Gabor features were taken of each region ({', '.join(self.regions)})"


@dataclass(kw_only=True)
class RegionSize(Transform):
    """Each region's greatest height and width, and the square root of its pixel count; in µm too, where known."""

    regions: Sequence[str] = ("ped",)

    def __call__(self, scan: Scan) -> np.ndarray:
        sizes: dict[str, float] = {}
        for region in self.regions:
            mask = scan.region(region)
            rows, columns = mask.sum(axis=1).max(), mask.any(axis=1).sum(axis=1).max()
            sizes |= {
                f"{region}_root_pixels": np.sqrt(mask.sum()),
                f"{region}_rows": rows,
                f"{region}_columns": columns,
                f"{region}_height_um": rows * (scan.spacing.axial_um or np.nan),
                f"{region}_width_um": columns * (scan.spacing.lateral_um or np.nan),
            }
        return as_record(sizes)


@dataclass
class CentralWithLabels(Transform):
    """A tensor (2, 1, depth, A-scan) of the central B-scan, from 0 to 1, and its labels."""

    def __call__(self, scan: Scan) -> torch.Tensor:
        central = scan.take(np.array([round(scan.centre[0])]))
        return torch.from_numpy(np.array([central.brightness(), central.labels], np.float32))


class SelectRegiond(Keyed):
    wraps = SelectRegion


class Radiomicsd(Measuring):
    wraps = Radiomics


class RegionSized(Measuring):
    wraps = RegionSize


class CentralWithLabelsd(Keyed):
    wraps = CentralWithLabels
