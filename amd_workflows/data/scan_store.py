"""Reads, inspects and preprocesses each scan of a cohort once, and keeps the result in the cache."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import joblib
import numpy as np
import pandas as pd
from monai.transforms import Compose

import amd_transforms
from amd_transforms import RemoveWedges, Scan, ScanError, read_scan, scan_files
from amd_transforms.find_retina import find_retina
from amd_workflows.data.cache import Cache, code_digest, digest, file_digest
from amd_workflows.data.progress import in_threads
from tabular import Cohort

SPACING = ("bscan_um", "axial_um", "lateral_um")
PREVIEW_SIZE = (384, 288)


@dataclass(frozen=True)
class Prepared:
    """What is known of a scan. `key` finds its record in the cache, and `volume` its preprocessed pixels."""

    key: str
    volume: str
    position: list[float]
    pixels: str
    shape: list[int]
    spacing: dict[str, Any]
    eye: str | None
    blank: list[int]


class ScanStore:
    """The preprocessed scans of one cohort, by row.

    Args:
        preprocessing: gives a tensor as `image`, and its B-scans' `position`. It must not be random.
        defaults: `axes` and spacing for rows that have none of their own.
    """

    def __init__(self, preprocessing: Compose, cache_dir: Path | str | None = None, **defaults: Any) -> None:
        self.preprocessing, self.cache = preprocessing, Cache(cache_dir)
        self.defaults = {name: value for name, value in defaults.items() if value is not None}
        self.prepared: dict[int, Prepared] = {}
        self._recipe = digest(joblib.hash(preprocessing.flatten().transforms), code_digest(amd_transforms))

    def prepare(self, cohort: Cohort) -> dict[int, str]:
        """Prepare every row that names a scan. Returns what went wrong, by row."""
        rows = [row for _, row in cohort.table.dropna(subset="scan").iterrows()]
        results = in_threads(lambda row: self._attempt(cohort.source.parent, row.dropna()), rows, "Reading scans")
        failures = {}
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, str):
                failures[row.name] = result
            else:
                self.prepared[row.name] = result
        return failures

    def volume(self, row: int) -> np.ndarray:
        """(channel, B-scan, depth, width), as float16."""
        if (volume := self.cache.array(self.prepared[row].volume)) is None:
            raise ScanError(f"The cache in {self.cache.folder} was emptied during the run. Start the run again.")
        return volume

    def preview(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The central B-scan as it was read, and the ILM and floor on it as shares of its depth."""
        record = self.cache.record(self.prepared[row].key)
        assert record is not None
        return record["preview"], record["retina"]

    def _attempt(self, folder: Path, row: pd.Series) -> Prepared | str:
        options = self.defaults | {
            name: row[name] for name in ("patient", "eye", "date", "series", "axes", *SPACING) if name in row
        }
        try:
            return self._prepare(scan_path(folder, row["scan"]), options)
        except ScanError as error:
            return str(error)

    def _prepare(self, path: Path, options: dict[str, Any]) -> Prepared:
        files = [(file.name if file != path else file.suffix, file_digest(file)) for file in scan_files(path)]
        key = digest(files, sorted(options.items()), self._recipe)
        if record := self.cache.record(key):
            found = Prepared(**json.loads(str(record["about"])))
            if self.cache.array(found.volume) is not None:
                return found

        scan = read_scan(path, **options)
        try:
            sample = {"image": scan}
            for step in self.preprocessing.flatten().transforms:
                sample = step(sample)
        except ScanError as error:
            raise ScanError(f"{path}: {error}") from error
        volume = np.asarray(sample["image"], np.float16)
        prepared = Prepared(
            key=key,
            volume=digest(volume),
            position=np.asarray(sample.get("position", np.zeros(volume.shape[1]))).tolist(),
            pixels=digest(scan.pixels),
            shape=list(scan.pixels.shape),
            spacing=asdict(scan.spacing),
            eye=scan.eye,
            blank=np.flatnonzero(scan.blank()).tolist(),
        )
        self.cache.put_array(prepared.volume, volume)
        self.cache.put_record(key, {"about": json.dumps(asdict(prepared)), **_preview(scan)})
        return prepared


def scan_path(folder: Path, cell: str) -> Path:
    """A table's path, written on any system, relative to the table's `folder`."""
    cell = cell.strip('"')  # Windows adds these on "Copy as path"
    path = folder / Path(cell.replace("\\", "/")).expanduser()
    if not path.exists() and (windows := PureWindowsPath(cell)).drive:
        # The table comes from another machine. The part of the path that lies beside the table is used.
        tails = [folder.joinpath(*windows.parts[start:]) for start in range(1, max(2, len(windows.parts) - 1))]
        return next((tail for tail in tails if tail.exists()), Path(cell))
    return path


def _preview(scan: Scan) -> dict[str, np.ndarray]:
    central = scan.take(np.array([len(scan.pixels) // 2]))
    retina = np.array(find_retina(RemoveWedges()(central).pixels[0])) / scan.pixels.shape[1]
    small = cv2.resize(central.brightness()[0], PREVIEW_SIZE, interpolation=cv2.INTER_AREA)
    return {"preview": np.rint(255 * small).astype(np.uint8), "retina": retina.astype(np.float32)}
