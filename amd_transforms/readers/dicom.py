"""DICOM Ophthalmic Tomography: a multi-frame file, or a folder with a file per frame."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, pixel_array

from amd_transforms.errors import ScanError
from amd_transforms.readers.limits import check_size
from amd_transforms.readers.raster import CIRCLE, Raster
from amd_transforms.readers.series import EYES, Series
from amd_transforms.scan import Origin, Scan, Spacing

ZEISS_SCRAMBLED = (
    "its pixels cannot be decoded. Zeiss scrambles some DICOM exports: ask for standard, uncompressed "
    "Ophthalmic Tomography DICOM, for example from FORUM."
)


class Frame(NamedTuple):
    file: Dataset
    number: int

    def value(self, group: str, name: str) -> Any:
        """An attribute from the frame's own functional group, the shared one, or the file itself."""
        own = self.file.get("PerFrameFunctionalGroupsSequence", [])[self.number : self.number + 1]
        for groups in (*own, *self.file.get("SharedFunctionalGroupsSequence", [])):
            for item in groups.get(group, []):
                if item.get(name) not in (None, ""):
                    return item.get(name)
        return self.file.get(name)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def list_dicom(files: Sequence[Path]) -> list[Series]:
    headers = [pydicom.dcmread(file, stop_before_pixels=True) for file in files]
    volumes: dict[str, list[Frame]] = defaultdict(list)
    for header in sorted(headers, key=lambda header: int(header.get("InstanceNumber") or 0)):
        if header.get("Modality") == "OPT" and "Rows" in header:
            count = int(header.get("NumberOfFrames") or 1)
            check_size((count, header.Rows, header.Columns))
            whole = header.get("ConcatenationUID") or header.SOPInstanceUID
            volumes[whole if count > 1 else header.get("SeriesInstanceUID")] += [Frame(header, n) for n in range(count)]
    if not volumes:
        kinds = ", ".join(sorted({str(header.get("Modality")) for header in headers}))
        raise ScanError(f"it is DICOM of modality {kinds}, with no B-scans. Ask for Ophthalmic Tomography (OPT) DICOM.")
    photographs = {header.SOPInstanceUID: header for header in headers if header.get("Modality") == "OP"}
    return [_series(str(number), frames, photographs) for number, frames in enumerate(volumes.values(), 1)]


def _series(name: str, frames: list[Frame], photographs: Mapping[str, Dataset]) -> Series:
    first = frames[0]
    sides = [first.file.get("ImageLaterality"), first.value("FrameAnatomySequence", "FrameLaterality")]
    eyes = {EYES[side] for side in (*sides, first.file.get("Laterality")) if side in EYES}
    dates = [str(first.file.get(tag) or "")[:8] for tag in ("AcquisitionDateTime", "ContentDate", "StudyDate")]
    raster = _fundus_raster(frames) or _patient_raster(frames)
    refusal = raster.refusal if raster else None
    if first.value("OphthalmicFrameLocationSequence", "OphthalmicImageOrientation") == "NONLINEAR":
        refusal = CIRCLE
    if len(eyes) > 1:
        refusal = "its laterality tags contradict each other. Export it again."
    localizer = photographs.get(first.value("OphthalmicFrameLocationSequence", "ReferencedSOPInstanceUID"))
    return Series(
        load=partial(_load, frames, localizer),
        name=name,
        eye=eyes.pop() if len(eyes) == 1 else None,
        date=next((datetime.date.fromisoformat(date) for date in dates if len(date) == 8), None),
        bscans=len(frames),
        patient=str(first.file.get("PatientID", "")),
        refusal=refusal,
    )


def _fundus_raster(frames: list[Frame]) -> Raster | None:
    """From the (row, column) pairs on the localizer, in its pixels."""
    points = [frame.value("OphthalmicFrameLocationSequence", "ReferenceCoordinates") for frame in frames]
    if not all(points):
        return None
    lines = np.array([[pairs[1], pairs[0], pairs[-1], pairs[-2]] for pairs in points], float)
    return Raster(lines) if len(frames) == 1 or np.ptp(lines, axis=0).any() else None


def _patient_raster(frames: list[Frame]) -> Raster | None:
    """From patient coordinates, in mm: x runs to the patient's left, which is the fundus's right, and z upwards."""
    corners = [frame.value("PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    if not all(corners) or not np.ptp(np.array(corners, float), axis=0).any():
        return None
    cosines = [frame.value("PlaneOrientationSequence", "ImageOrientationPatient") or [1, 0, 0] for frame in frames]
    starts, along = (np.array([v[:3] for v in vectors], float)[:, ::2] * [1, -1] for vectors in (corners, cosines))
    return Raster(np.hstack([starts, starts + along])) if np.ptp(starts, axis=0).any() else None


def _spacing(frames: list[Frame]) -> Spacing:
    measure = partial(frames[0].value, "PixelMeasuresSequence")
    # Pixel Spacing is (between rows, between columns).
    axial, lateral = (1000 * float(mm) if 0 < mm < 1 else None for mm in measure("PixelSpacing") or (0, 0))
    fundus, patient = _fundus_raster(frames), _patient_raster(frames)
    origin: Origin = "header" if axial or lateral else "unknown"
    if len(frames) == 1:
        bscan = None
    elif patient and patient.distance:
        bscan = 1000 * patient.distance
    elif measure("SpacingBetweenSlices"):
        bscan = 1000 * abs(float(measure("SpacingBetweenSlices")))
    elif fundus and fundus.distance and lateral:
        bscan = fundus.distance * lateral * frames[0].file.Columns / fundus.length
    else:
        bscan = None  # Slice Thickness is the distance for some makers and the beam's width for others
    return Spacing(bscan_um=bscan, axial_um=axial, lateral_um=lateral, origin=origin)


def _pixels(header: Dataset) -> np.ndarray:
    try:
        pixels = pixel_array(str(header.filename))
    except (RuntimeError, ValueError) as error:
        if "zeiss" in str(header.get("Manufacturer", "")).lower():
            raise ScanError(ZEISS_SCRAMBLED) from error
        raise
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header).max(axis=-1)
    elif header.SamplesPerPixel > 1:
        pixels = pixels.max(axis=-1)
    if header.PhotometricInterpretation == "MONOCHROME1":
        pixels = 2**header.BitsStored - 1 - pixels
    return pixels.reshape(-1, header.Rows, header.Columns)


def _load(frames: list[Frame], localizer: Dataset | None) -> Scan:
    check_size((len(frames), frames[0].file.Rows, frames[0].file.Columns))
    files = [frame.file for frame in frames if frame.number == 0]
    raster = _fundus_raster(frames) or _patient_raster(frames)
    numbers = [int(file.get("InstanceNumber") or 0) for file in files]
    if not raster and len(files) > 1 and set(np.diff(numbers)) != {1}:
        raise ScanError("its frames have no positions and are not numbered in a row, so some may be missing.")
    pixels = np.concatenate([_pixels(file) for file in files])
    if len(pixels) != len(frames):
        raise ScanError(f"it holds {len(pixels)} of its {len(frames)} frames. Copy or export it again.")
    scan = Scan(pixels, _spacing(frames), localizer=_pixels(localizer)[0] if localizer else None)
    return raster.orient(scan) if raster else scan
