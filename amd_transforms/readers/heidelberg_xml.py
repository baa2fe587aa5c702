"""Heidelberg's XML export: one XML file beside an image per B-scan."""

import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from amd_transforms.errors import ScanError
from amd_transforms.readers import heidelberg
from amd_transforms.readers.images import read_image, read_images
from amd_transforms.readers.raster import CIRCLE, Raster
from amd_transforms.readers.series import EYES, Series
from amd_transforms.scan import Scan, Spacing

CONTEXT = "OphthalmicAcquisitionContext"


def is_heidelberg_xml(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<HEDX" in file.read(2048)


def xml_parts(path: Path) -> list[Path]:
    return [_image_file(path, image) for image in _parse(path).iterfind(".//Series/Image")]


def list_xml(path: Path) -> list[Series]:
    found = []
    for patient in _parse(path).iterfind("BODY/Patient"):
        for study in patient.iterfind("Study"):
            for series in study.iterfind("Series"):
                if not (bscans := _images(series, "OCT")):
                    continue
                straight = all(image.find(f"{CONTEXT}/End") is not None for image in bscans)
                found.append(
                    Series(
                        load=partial(_load, path, series),
                        name=series.findtext("ID", ""),
                        eye=EYES.get(series.findtext("Laterality", "")),
                        date=_date(study.find("StudyDate/Date")),
                        bscans=len(bscans),
                        patient=patient.findtext("PatientID") or patient.findtext("ID"),
                        refusal=_raster(bscans).refusal if straight else CIRCLE,
                    )
                )
    return found


def _parse(path: Path) -> Element:
    if not is_heidelberg_xml(path):
        raise ScanError("it is not a Heidelberg XML export, which starts with <HEDX>.")
    # Only ASCII fields are used, and HEYEX writes names in a Windows code page whatever it declares.
    return ElementTree.fromstring(path.read_text(encoding="ascii", errors="ignore"))


def _images(series: Element, kind: str) -> list[Element]:
    return [image for image in series.iterfind("Image") if image.findtext("ImageType/Type") == kind]


def _image_file(xml: Path, image: Element) -> Path:
    return xml.parent / PureWindowsPath(image.findtext("ImageData/ExamURL", "")).name


def _date(date: Element | None) -> datetime.date | None:
    year, month, day = (int((date is not None and date.findtext(part)) or 0) for part in ("Year", "Month", "Day"))
    return datetime.date(year, month, day) if year and month and day else None


def _number(image: Element, name: str) -> float:
    return float(image.findtext(f"{CONTEXT}/{name}", "").replace(",", "."))


def _raster(bscans: list[Element]) -> Raster:
    names = [f"{end}/Coord/{axis}" for end in ("Start", "End") for axis in "XY"]
    return Raster(np.array([[_number(image, name) for name in names] for image in bscans]))


def _load(path: Path, series: Element) -> Scan:
    bscans = _images(series, "OCT")
    files = [_image_file(path, image) for image in bscans]
    if missing := [file.name for file in files if not file.is_file()]:
        raise ScanError(f"{len(missing)} of its images are not beside it, such as {missing[0]}. Copy the whole folder.")
    pixels = read_images(files)
    lines = {
        (heidelberg.LINE_NAMES[name], index): np.array(line.findtext("Array", "").split(), float)
        for index, image in enumerate(bscans)
        for line in image.iterfind(".//SegLine")
        if (name := line.findtext("Name", "")) in heidelberg.LINE_NAMES
    }
    raster = _raster(bscans)
    spacing = Spacing(
        bscan_um=raster.distance and 1000 * raster.distance,
        axial_um=1000 * _number(bscans[0], "ScaleY"),
        lateral_um=1000 * raster.length / pixels.shape[2],  # ScaleX is rounded to 0.1 µm
        origin="header",
    )
    localizers = [file for image in _images(series, "LOCALIZER") if (file := _image_file(path, image)).is_file()]
    boundaries = heidelberg.gather_boundaries(lines, pixels.shape)
    return raster.orient(
        Scan(pixels, spacing, boundaries=boundaries, localizer=read_image(localizers[0]) if localizers else None)
    )
