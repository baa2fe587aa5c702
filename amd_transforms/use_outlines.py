"""A user's own outlines where there are any, and the segmenter's for the rest."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from amd_transforms.dictionary import Keyed
from amd_transforms.readers.outlines import read_mask, with_outlines
from amd_transforms.scan import BOUNDARIES, LESIONS, Scan
from amd_transforms.segment_retina import SegmentRetina, detachments, rough_spacing

PED = LESIONS.index("ped") + 1


class UseOutlines(SegmentRetina):
    """Segments only where the given files leave something open.

    Args:
        needs: the boundaries and lesions that later steps use.
    """

    def __init__(self, network: Any, *, needs: Sequence[str] = BOUNDARIES) -> None:
        super().__init__(network)
        self.needs = list(needs)

    @property
    def identity(self) -> str:
        return f"{super().identity}{self.needs}"

    def __call__(self, scan: Scan, boundaries: Path | None = None, ped_mask: Path | None = None) -> Scan:
        given = with_outlines(scan, boundaries) if boundaries else replace(scan, boundaries={})
        drawn = {name for name, rows in given.boundaries.items() if np.isfinite(rows).all()}
        outlines_ped = given.labels is None and {"rpe_bottom", "bm"} <= set(given.boundaries)
        drawn |= set(LESIONS) if given.labels is not None else {"ped"} if ped_mask or outlines_ped else set()
        found = given if drawn >= set(self.needs) else _completed(given, super().__call__(scan))
        if not ped_mask and not outlines_ped:
            return found
        ped = read_mask(ped_mask, scan) > 0 if ped_mask else _under_the_rpe(found)
        others = 0 if found.labels is None else found.labels * (found.labels != PED)
        return replace(found, labels=np.where(ped, PED, others).astype(np.uint8))

    def describe(self) -> str:
        return f"the table's outlines were used where given, and otherwise {super().describe()}"


def _completed(given: Scan, found: Scan) -> Scan:
    """A segmented boundary gives way to the given ones above and below it."""
    unknown = np.full(given.pixels.shape[::2], np.nan)
    own = np.stack([given.boundaries.get(name, unknown) for name in BOUNDARIES])
    above, below = np.fmax.accumulate(own), np.fmin.accumulate(own[::-1])[::-1]
    rows = np.stack([found.boundaries[name] for name in BOUNDARIES])
    rows = np.where(np.isnan(own), rows.clip(np.nan_to_num(above), np.nan_to_num(below, nan=np.inf)), own)
    labels = found.labels if given.labels is None else given.labels
    return replace(found, boundaries=dict(zip(BOUNDARIES, rows, strict=True)), labels=labels)


def _under_the_rpe(scan: Scan) -> np.ndarray:
    ped, rows = np.zeros(scan.pixels.shape, bool), np.arange(scan.pixels.shape[1])[:, None] + 0.5
    for mask, rpe, bruchs in zip(ped, scan.boundaries["rpe_bottom"], scan.boundaries["bm"], strict=True):
        for span in detachments(bruchs - rpe, *rough_spacing(scan)):
            mask[:, span] = (rows >= rpe[span]) & (rows < bruchs[span])
    return ped


class UseOutlinesd(Keyed):
    """Takes the paths under the keys in `columns`, where the dictionary has them."""

    wraps = UseOutlines
    columns = ("boundaries", "ped_mask")

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        files = {name: data.get(name) for name in self.columns}
        return {**data, self.keys[0]: self.transform(data[self.keys[0]], **files)}
