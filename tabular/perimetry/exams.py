"""Microperimetry exams: MAIA's threshold exports, and plain tables of points."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from tabular.errors import TableError
from tabular.tables import values
from tabular.tables.files import MAX_BYTES
from tabular.tables.sheet import Sheet

TESTS = ("mesopic", "cyan", "red")
NOT_SEEN = -1.0
_TURNS = np.radians(np.arange(0, 360, 30))
# The paper's 61 points. It lists only four of its five radii.
STANDARD_GRID = np.vstack([[0, 0], *(radius * np.c_[np.cos(_TURNS), np.sin(_TURNS)] for radius in (1, 3, 5, 7, 9))])
MAIA_COLUMNS = {"threshold": "", "c-threshold": "cyan", "r-threshold": "red"}
INDICES = {"fixation losses": "false_positives", "bcea_95% area (sq.deg)": "bcea"}


@dataclass(frozen=True)
class Exam:
    """`points` has `point`, `x_deg`, `y_deg`, `test_type` and `sensitivity`.

    Degrees run to the right and downwards on the fundus image, from the grid's `centre_deg`, which counts from the
    image's top left corner. A `test_type` is empty where the file does not say.
    """

    points: pd.DataFrame
    eye: str | None = None
    degrees_per_pixel: float | None = None
    centre_deg: tuple[float, float] | None = None
    indices: dict[str, float] = field(default_factory=dict)


def read_exam(path: Path) -> Exam:
    if not path.is_file() or path.stat().st_size > MAX_BYTES / 100:
        raise TableError(f"{path} is missing, or far too large for an exam.")
    lines = [line.strip() for line in path.read_text(encoding="latin-1").splitlines()]
    exam = (
        _read_maia(path, lines)
        if any(re.match(r"(?i)pix2deg|.*maia s/n", line) for line in lines)
        else _read_table(path)
    )
    if exam.points.empty or exam.points.duplicated(["point", "test_type"]).any():
        raise TableError(f"{path} has no points, or has one twice.")
    return exam


def _read_table(path: Path) -> Exam:
    sheet = Sheet(path, key="x_deg")
    columns = {name: sheet.read(name) for name in ("x_deg", "y_deg")}
    columns["sensitivity"] = sheet.read("threshold" if "threshold" in sheet else "sensitivity", "number")
    named = next((name for name in ("point", "id") if name in sheet), None)
    points = pd.DataFrame(columns).assign(test_type=kinds_of_test(sheet) if "test_type" in sheet else "")
    points["point"] = (
        sheet.text(named).str.removesuffix(".0") if named else (points.groupby("test_type").cumcount() + 1).astype(str)
    )
    sheet.stop_at_problems()
    tested = points[(points["point"] != "0") | (named != "id")].dropna(subset="sensitivity")
    if len(unplaced := tested.index[tested.isna().any(axis=1)]):
        raise TableError(f"{path}, row {unplaced[0]}: the point has no x_deg or y_deg.")
    return Exam(tested)


def kinds_of_test(sheet: Sheet) -> pd.Series:
    """One of `TESTS`, or empty. "Dark-adapted cyan" counts as cyan."""
    cells = sheet.text("test_type")
    found = cells.str.casefold().str.extract(f"(?<![a-z])({'|'.join(TESTS)})(?![a-z])", expand=False)
    if len(unknown := cells[found.isna() & (cells != "")]):
        raise TableError(
            f"{sheet.path}, row {unknown.index[0]}: test_type is {', '.join(TESTS)}, not {unknown.iloc[0]!r}."
        )
    return found.fillna("")


def _read_maia(path: Path, lines: list[str]) -> Exam:
    start = next((number for number, line in enumerate(lines) if re.match(r"ID\s+x_deg", line)), len(lines))
    header: dict[str, list[str]] = {"": []}
    label = ""
    for line in filter(None, lines[:start]):
        if line.endswith(":"):
            header[label := line[:-1].strip().casefold()] = []
        else:
            header[label].append(line)

    def numbers(label: str) -> list[float]:
        return [
            values.number(cell)
            for cell in (text.rstrip("%") for text in header.get(label, []))
            if values.is_number(cell)
        ]

    try:
        rows = np.array([[values.number(cell) for cell in line.split()] for line in lines[start + 1 :] if line])
        # A cyan-only exam keeps six headings over four values. Point 0 is the blind spot.
        table = pd.DataFrame(rows, columns=lines[start].casefold().split()[: rows.shape[1]]).query("id != 0")
    except (ValueError, IndexError) as error:
        raise TableError(f"{path} has no whole table of thresholds under a line that starts with ID.") from error
    places = table[["x_deg", "y_deg"]].assign(point=table["id"].astype(int).astype(str))
    parts = [
        places.assign(test_type=test, sensitivity=table[name]) for name, test in MAIA_COLUMNS.items() if name in table
    ]
    for stated in numbers("average sensitivity")[:1] if len(parts) == 1 else ():
        if abs((average := parts[0]["sensitivity"].mean()) - stated) > 0.101:
            raise TableError(
                f"{path}: its points average {average:.1f} dB, but it says {stated}. It is cut short or edited."
            )
    centre, eye = numbers("prl_i pos (deg)"), header.get("eye")
    return Exam(
        points=pd.concat(parts, ignore_index=True) if parts else places[:0],
        eye={"R": "OD", "L": "OS", "OD": "OD", "OS": "OS"}.get(eye[0]) if eye else None,
        degrees_per_pixel=next(iter(numbers("pix2deg ratio")), None),
        centre_deg=(centre[0], centre[1]) if len(centre) == 2 else None,
        indices={name: found[0] for label, name in INDICES.items() if (found := numbers(label))},
    )


def with_retest(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The first exam's points, with the second's values as `sensitivity_retest`. They must share a grid."""
    keys = ["test_type", "point"]
    both = first.merge(second, "left", keys, suffixes=("", "_retest"))
    apart = np.hypot(both["x_deg"] - both["x_deg_retest"], both["y_deg"] - both["y_deg_retest"])
    if apart.isna().all() or apart.max() > 1:
        raise TableError("its points are not those of the first exam.")
    return both.drop(columns=["x_deg_retest", "y_deg_retest"])
