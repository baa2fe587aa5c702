"""Heidelberg's raw export: a 2048-byte header, the localizer, then each B-scan after a header of its own."""

import struct
from functools import partial
from pathlib import Path

import numpy as np

from amd_transforms.errors import ScanError
from amd_transforms.readers import heidelberg
from amd_transforms.readers.limits import check_size
from amd_transforms.readers.raster import Raster
from amd_transforms.readers.series import EYES, Series
from amd_transforms.scan import Scan, Spacing

HEADER_BYTES = 2048
HEADER = heidelberg.layout(
    {
        "version": ("S12", 0),
        "width": ("<u4", 12),
        "bscans": ("<u4", 16),
        "depth": ("<u4", 20),
        "lateral_mm": ("<f8", 24),
        "bscan_mm": ("<f8", 32),
        "axial_mm": ("<f8", 40),
        "localizer_width": ("<u4", 48),
        "localizer_height": ("<u4", 52),
        "eye": ("S4", 84),
        "time": ("<u8", 88),
        "pattern": ("<i4", 96),
        "bscan_header_bytes": ("<u4", 100),
        "patient": ("S21", 140),
    }
)
BSCAN_HEADER = struct.Struct("<16x4d2I")  # the line's two ends in mm, the number of boundaries, and their offset


def list_vol(path: Path) -> list[Series]:
    header = np.fromfile(path, HEADER, count=1)[0]
    if not header["version"].startswith((b"HSF-OCT", b"ep-v")):  # the second is eyepy's writer
        raise ScanError("it does not start like a Heidelberg .vol file. Check its format and its extension.")
    series = Series(
        load=partial(_load, path, header),
        eye=EYES.get(heidelberg.device_text(header["eye"])),
        date=heidelberg.windows_date(header["time"]),
        bscans=int(header["bscans"]),
        patient=heidelberg.device_text(header["patient"]),
        refusal=heidelberg.REFUSED_PATTERNS.get(int(header["pattern"])),
    )
    return [series]


def _load(path: Path, header: np.void) -> Scan:
    count, depth, width = shape = tuple(int(header[side]) for side in ("bscans", "depth", "width"))
    localizer_shape = int(header["localizer_height"]), int(header["localizer_width"])
    check_size(shape)
    check_size(localizer_shape)
    first, preamble = HEADER_BYTES + localizer_shape[0] * localizer_shape[1], int(header["bscan_header_bytes"])
    stride = preamble + 4 * depth * width
    if (size := path.stat().st_size) < first + count * stride:
        raise ScanError(f"it is cut short: {size:,} bytes of {first + count * stride:,}. Copy or export it again.")

    pixels, ends = np.empty(shape, np.uint8), np.empty((count, 4))
    lines: dict[tuple[str, int], np.ndarray] = {}
    with path.open("rb") as file:
        file.seek(HEADER_BYTES)
        localizer = np.frombuffer(file.read(first - HEADER_BYTES), np.uint8).reshape(localizer_shape)
        for index in range(count):
            about = file.read(preamble)
            *ends[index], line_count, offset = BSCAN_HEADER.unpack_from(about)
            rows = np.frombuffer(about, "<f4", line_count * width, offset).reshape(-1, width)
            lines |= {(name, index): rows[n] for n, name in heidelberg.LINE_NUMBERS.items() if n < line_count}
            pixels[index] = heidelberg.display(np.frombuffer(file.read(stride - preamble), "<f4").reshape(depth, width))

    spacing = Spacing(
        bscan_um=1000 * float(header["bscan_mm"]) if count > 1 else None,
        axial_um=1000 * float(header["axial_mm"]),
        lateral_um=1000 * float(header["lateral_mm"]),
        origin="header",
    )
    boundaries = heidelberg.gather_boundaries(lines, shape)
    return Raster(ends).orient(Scan(pixels, spacing, boundaries=boundaries, localizer=localizer))
