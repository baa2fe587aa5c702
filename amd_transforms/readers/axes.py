"""Volumes from general formats, whose axes come in any order and whose spacing may be a placeholder."""

from collections.abc import Sequence

import numpy as np

from amd_transforms.errors import ScanError
from amd_transforms.scan import SPACING_LIMITS_UM, Origin, Scan, Spacing

AXES = ("bscan", "depth", "ascan")
CLEARLY = 1.5  # the ratio by which a clue must favour one axis
HOW_TO_SAY = (
    "Name the file's axes in order with an `axes` column or flag, such as --axes ascan,depth,bscan. "
    "A minus sign reverses one: ascan,-depth,bscan."
)


def arrange_volume(array: np.ndarray, zooms: Sequence[float], axes: str | None) -> Scan:
    """A scan from an array and its voxel sizes (mm or µm), both in the file's own axis order."""
    while array.ndim > 3 and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim not in (2, 3) or array.dtype.kind not in "uif":
        raise ScanError(f"expected a grey volume or B-scan, found {array.dtype} values of shape {array.shape}.")
    array = np.atleast_3d(array.astype(array.dtype.newbyteorder("="), copy=False))
    if array.dtype.kind == "f":
        array = np.nan_to_num(array, posinf=0, neginf=0)
    sizes = [None if zoom == 1 or not zoom > 0 else float(zoom) for zoom in [*zooms, 1][:3]]

    names = _parse(axes) if axes else _infer(array, sizes)
    order = [[name.lstrip("-") for name in names].index(axis) for axis in AXES]
    pixels = np.flip(array, tuple(axis for axis, name in enumerate(names) if name.startswith("-"))).transpose(order)
    scan = Scan(np.ascontiguousarray(pixels), _spacing([sizes[axis] for axis in order], len(pixels)))
    if not axes and _looks_upside_down(scan.pixels):
        raise ScanError(f"it seems to be stored with the vitreous at the bottom. {HOW_TO_SAY}")
    return scan


def _parse(axes: str) -> list[str]:
    names = axes.lower().replace(",", " ").split()
    if sorted(name.lstrip("-") for name in names) != sorted(AXES):
        raise ScanError(f"`axes` is {axes!r}, but must hold {', '.join(AXES)} once each. {HOW_TO_SAY}")
    return names


def _infer(array: np.ndarray, sizes: list[float | None]) -> list[str]:
    """Brightness changes most with depth. Of the other two axes, B-scans are the fewer and the further apart."""
    sample = array[tuple(np.s_[:: max(1, side // 64)] for side in array.shape)].astype(np.float32)
    change = np.array([sample.mean(axis=tuple({0, 1, 2} - {axis})).std() for axis in range(3)])
    depth = int(change.argmax())
    fewer, more = sorted({0, 1, 2} - {depth}, key=lambda axis: array.shape[axis])
    fewer_um, more_um = sizes[fewer], sizes[more]
    coarser = fewer_um / more_um if fewer_um and more_um and array.shape[fewer] > 1 else 1.0
    if coarser < 1 / CLEARLY and array.shape[more] < CLEARLY * array.shape[fewer]:
        fewer, more, coarser = more, fewer, 1 / coarser
    lateral_is_clear = coarser >= CLEARLY or (coarser > 0.9 and array.shape[more] >= CLEARLY * array.shape[fewer])
    if change[depth] <= CLEARLY * np.sort(change)[1] or not lateral_is_clear:
        raise ScanError(f"the order of its axes ({' × '.join(map(str, array.shape))}) is unclear. {HOW_TO_SAY}")
    return [{fewer: "bscan", depth: "depth", more: "ascan"}[axis] for axis in range(3)]


def _looks_upside_down(pixels: np.ndarray) -> bool:
    """The choroid glows on beneath the retina, while the vitreous is dark right up to it."""
    bscans = pixels[:: max(1, len(pixels) // 8), :, : pixels.shape[2] // 16 * 16].astype(np.float32)
    profiles = bscans.reshape(*bscans.shape[:2], -1, 16).mean(axis=3).transpose(0, 2, 1).reshape(-1, pixels.shape[1])
    dark, bright = np.percentile(profiles, [20, 98], axis=1, keepdims=True)
    tissue = profiles > (dark + bright) / 2
    depth, reach = pixels.shape[1], np.arange(pixels.shape[1] // 50, pixels.shape[1] // 12 + 1)
    above = np.clip(tissue.argmax(axis=1)[:, None] - reach, 0, depth - 1)
    below = np.clip(depth - 1 - tissue[:, ::-1].argmax(axis=1)[:, None] + reach, 0, depth - 1)
    glow = np.take_along_axis(profiles, above, 1) - np.take_along_axis(profiles, below, 1)
    return bool(np.median(glow.mean(axis=1)) > 0.05 * np.median(bright - dark))


def _spacing(sizes: list[float | None], bscans: int) -> Spacing:
    """Headers often name the wrong unit, but no OCT voxel is plausible in both mm and µm."""
    given = {name: size for name, size in zip(SPACING_LIMITS_UM, sizes, strict=True) if size}
    if bscans == 1:
        given.pop("bscan_um", None)
    for factor in (1, 1000):
        scaled = {name: round(size * factor, 4) for name, size in given.items()}
        if scaled and all(
            SPACING_LIMITS_UM[name][0] <= um <= SPACING_LIMITS_UM[name][1] for name, um in scaled.items()
        ):
            origin: Origin = "header"
            return Spacing(**scaled, origin=origin)
    return Spacing()
