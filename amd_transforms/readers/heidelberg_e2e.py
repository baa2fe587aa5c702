"""Heidelberg's .e2e container: a chain of directories, whose entries point to records of a patient, series or slice.

The format is unpublished. The layout follows the open readers eyepy and LibOctData.
"""

import struct
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from amd_transforms.errors import ScanError
from amd_transforms.readers import heidelberg
from amd_transforms.readers.limits import check_size
from amd_transforms.readers.raster import Raster
from amd_transforms.readers.series import EYES, Series
from amd_transforms.scan import Scan, Spacing

UM_PER_DEGREE = 290.0  # in an eye of average length; the file holds only angles
VERSION_BYTES, RECORD_HEADER_BYTES = 36, 60
DIRECTORY = struct.Struct("<36x3I4x")  # number of entries, position of the last directory, of the previous one
ENTRY = np.dtype(
    {
        "names": ["start", "size", "patient", "study", "series", "slice", "type"],
        "formats": ["<u4", "<u4", "<i4", "<i4", "<i4", "<i4", "<u4"],
        "offsets": [4, 8, 16, 20, 24, 28, 36],
        "itemsize": 44,
    }
)
PATIENT, LATERALITY, BSCAN_META, BOUNDARY, IMAGE = 9, 11, 10004, 10019, 0x40000000
META = heidelberg.layout(
    {
        "depth": ("<u4", 4),
        "width": ("<u4", 8),
        "ends": (("<f4", 4), 12),
        "axial_mm": ("<f4", 36),
        "bscans": ("<u4", 64),
        "pattern": ("<u4", 72),
        "time": ("<u8", 88),
    }
)
IMAGE_HEADER = struct.Struct("<4xI4x2I")  # kind, height, width
LOCALIZER_KIND, BSCAN_KIND = 0x02010201, 0x02200201
CUT_SHORT = "it is cut short or damaged. Copy or export it again."


def list_e2e(path: Path) -> list[Series]:
    with path.open("rb") as file:
        if file.read(4) != b"CMDb":
            raise ScanError("it does not start like a Heidelberg .e2e file. Check its format and its extension.")
        entries = _entries(file, path.stat().st_size)
        patients = {
            entry["patient"]: heidelberg.device_text(_record(file, entry)[102:127])
            for entry in entries[entries["type"] == PATIENT]
        }
        found = []
        ids = entries[["patient", "study", "series"]]
        for key in np.unique(ids[entries["type"] == BSCAN_META]):
            own = entries[ids == key]
            meta = _bscan_meta(file, own)
            first = next(iter(meta.values()))
            eyes = [_record(file, entry)[14:15].decode("latin-1") for entry in own[own["type"] == LATERALITY]]
            found.append(
                Series(
                    load=partial(_load, path, own),
                    name=str(key["series"]),
                    eye=EYES.get(eyes[0]) if eyes else None,
                    date=heidelberg.windows_date(first["time"]),
                    bscans=len(meta),
                    patient=patients.get(key["patient"]) or f"\0{key['patient']}",
                    refusal=heidelberg.REFUSED_PATTERNS.get(int(first["pattern"])) or _raster(meta).refusal,
                )
            )
    return found


def _entries(file: BinaryIO, size: int) -> np.ndarray:
    file.seek(VERSION_BYTES)
    _, position, _ = DIRECTORY.unpack(file.read(DIRECTORY.size))
    directories: dict[int, np.ndarray] = {}
    room = size
    while position and position not in directories:
        file.seek(position)
        count, _, previous = DIRECTORY.unpack(file.read(DIRECTORY.size))
        if (room := room - count * ENTRY.itemsize) < 0:
            raise ScanError(CUT_SHORT)
        directories[position] = np.frombuffer(file.read(count * ENTRY.itemsize), ENTRY, count)
        position = previous
    entries = np.concatenate(list(directories.values()))
    entries = entries[(entries["start"] > 0) & (entries["size"] > 0)]
    if (entries["start"].astype(np.int64) + RECORD_HEADER_BYTES + entries["size"] > size).any():
        raise ScanError(CUT_SHORT)
    return entries


def _record(file: BinaryIO, entry: np.void) -> bytes:
    file.seek(int(entry["start"]) + RECORD_HEADER_BYTES)
    return file.read(int(entry["size"]))


def _bscan_meta(file: BinaryIO, entries: np.ndarray) -> dict[int, np.void]:
    described = np.sort(entries[entries["type"] == BSCAN_META], order="slice")
    return {int(entry["slice"]): np.frombuffer(_record(file, entry), META, 1)[0] for entry in described}


def _raster(meta: dict[int, np.void]) -> Raster:
    return Raster(np.array([about["ends"] for about in meta.values()], float) * UM_PER_DEGREE)


@cache
def _grey_levels() -> np.ndarray:
    """The grey level of each 16-bit pixel: an unsigned float of 6 exponent bits, biased by 63, and 10 mantissa bits."""
    codes = np.arange(2**16)
    raw = np.ldexp(1 + (codes & 1023) / 1024, (codes >> 10) - 63)
    raw[-1] = heidelberg.INVALID
    return heidelberg.display(raw)


def _load(path: Path, entries: np.ndarray) -> Scan:
    with path.open("rb") as file:
        meta = _bscan_meta(file, entries)
        first, indices = next(iter(meta.values())), {number: index for index, number in enumerate(meta)}
        check_size((len(meta), first["depth"], first["width"]))
        bscans: dict[int, np.ndarray] = {}
        lines, localizer = {}, None
        for entry in np.sort(entries[np.isin(entries["type"], (IMAGE, BOUNDARY))], order="start"):
            record, index = _record(file, entry), indices.get(int(entry["slice"]))
            if entry["type"] == BOUNDARY:
                number, width = struct.unpack_from("<4xI4xI", record)
                if index is not None and number in heidelberg.LINE_NUMBERS:
                    lines[heidelberg.LINE_NUMBERS[number], index] = np.frombuffer(record[-4 * width :], "<f4")
                continue
            kind, height, width = IMAGE_HEADER.unpack_from(record)
            if kind == BSCAN_KIND and index is not None:
                codes = np.frombuffer(record, "<u2", height * width, IMAGE_HEADER.size).reshape(height, width)
                bscans.setdefault(index, _grey_levels()[codes])
            elif kind == LOCALIZER_KIND and localizer is None:
                localizer = np.frombuffer(record, np.uint8, height * width, IMAGE_HEADER.size).reshape(height, width)
    if len(bscans) < (expected := max(len(meta), first["bscans"] if len(meta) > 1 else 1)):
        raise ScanError(f"it holds {len(bscans)} of the series' {expected} B-scans. Export it again.")

    pixels, raster = np.stack([bscans[index] for index in sorted(bscans)]), _raster(meta)
    spacing = Spacing(
        bscan_um=raster.distance,
        axial_um=1000 * float(first["axial_mm"]),
        lateral_um=raster.length / pixels.shape[2],
        origin="estimated",
    )
    boundaries = heidelberg.gather_boundaries(lines, pixels.shape)
    return raster.orient(Scan(pixels, spacing, boundaries=boundaries, localizer=localizer))
