"""What Heidelberg's three export formats share."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from amd_transforms.readers.raster import CIRCLE, RADIAL

REFUSED_PATTERNS = {2: CIRCLE, 5: RADIAL}
# HEYEX's lines, by their number in .vol and .e2e files and by their name in XML.
LINE_NUMBERS = {0: "ilm", 1: "bm", 6: "opl", 8: "elm", 14: "ez", 16: "rpe_top"}
LINE_NAMES = {"ILM": "ilm", "BM": "bm", "OPL": "opl", "ELM": "elm", "PR1": "ez", "RPE": "rpe_top"}
INVALID = 1e30  # missing pixels and boundary points hold the largest float32


def layout(fields: Any) -> np.dtype:
    """A binary record, from each field's (type, offset)."""
    return np.dtype(fields)


def display(raw: np.ndarray) -> np.ndarray:
    """Raw reflectivity as 8-bit grey, by the logarithmic curve whose histogram matches HEYEX's image exports."""
    grey = (np.log(np.where(raw < INVALID, np.maximum(raw, 0), 0) + np.float32(2.44e-4)) + 8.3) * (255 / 8.285)
    return np.rint(np.clip(grey, 0, 255)).astype(np.uint8)


def gather_boundaries(lines: Mapping[tuple[str, int], np.ndarray], shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Surfaces from the lines of each (name, B-scan). Those with no valid point are left out."""
    surfaces = {name: np.full(shape[::2], np.nan, np.float32) for name, _ in lines}
    for (name, bscan), rows in lines.items():
        surfaces[name][bscan] = np.where((rows > 0) & (rows < INVALID), rows, np.nan)
    return {name: rows for name, rows in surfaces.items() if not np.isnan(rows).all()}


def windows_date(ticks: int) -> datetime.date | None:
    """The date of a Windows timestamp: 100 ns steps since 1601."""
    date = datetime.date(1601, 1, 1) + datetime.timedelta(days=min(int(ticks) // 864_000_000_000, 1_000_000))
    return date if 1990 < date.year < 2200 else None


def device_text(field: bytes) -> str:
    return field.split(b"\0")[0].decode("latin-1").strip()
