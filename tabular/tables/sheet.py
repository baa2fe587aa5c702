"""A user's table, with its columns found, renamed and read on demand."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabular.errors import Problem, TableError, did_you_mean
from tabular.tables import acuity as acuities
from tabular.tables import dates, values
from tabular.tables.columns import COLUMNS, SYNONYMS, Column, Kind, heading, unit_in_heading
from tabular.tables.files import MAX_COLUMNS, Page, open_pages, unguard

NUMERIC: tuple[Kind, ...] = ("number", "yes_no", "acuity", "thickness")
SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "median", "sd", "grand total"}


class Sheet:
    """The cells of a CSV, TSV or Excel file, indexed by spreadsheet row.

    A column is checked only when it is read, so one that nobody uses may hold anything. Bad cells do not raise: they
    are read as missing and gathered in `problems`, so that all can be reported at once. A column that is ambiguous
    as a whole raises, unless `faults` is set to a list, which then gathers those too.

    Args:
        columns: the user's headings, each with the toolkit's name for it.
        codes: for each column, what its coded values mean.
        acuity: the notation of plain numbers in acuity columns, or one notation per column.
        worksheet: which sheet of a workbook, where several hold patients.
        rows: the cells, headings first, of a table that is made in memory. `path` then only names it.
        key: a heading that the table must have.
    """

    def __init__(
        self,
        path: Path | str,
        *,
        columns: Mapping[Any, str] | None = None,
        codes: Mapping[str, Mapping[Any, Any]] | None = None,
        acuity: str | Mapping[str, str] | None = None,
        date_format: str | None = None,
        encoding: str = "utf-8",
        worksheet: str | None = None,
        rows: list[list[str]] | None = None,
        key: str = "patient",
    ) -> None:
        self.path, self.acuity, self.date_format = Path(path), acuity, date_format
        self.problems: set[Problem] = set()
        self.faults: list[str] | None = None
        self._renames = {heading(theirs): heading(ours) for theirs, ours in _mapping(columns, "columns").items()}
        self._read: dict[tuple[str, Kind], pd.Series] = {}
        pages = [Page("", rows, iter([]))] if rows else open_pages(self.path, encoding)
        page, header = self._find_header(pages, worksheet, key)
        self._decimal_commas = page.delimiter == ";"
        self._headings = page.top[header]
        self.names = self._names(self._headings)
        for theirs in self._renames.keys() - set(found := list(map(heading, self._headings))):
            raise TableError(
                f"{self.path}: --columns names `{theirs}`, which is not a heading.{did_you_mean(theirs, found)}"
            )
        self._cells = self._body(page.rows(self.path), header)
        self._codes = {}
        for name, meanings in _mapping(codes, "codes").items():
            self.require(ours := self._names([name])[0] if heading(name) not in self.names else heading(name))
            self._codes[ours] = {
                _code(code): "" if to is None else str(to) for code, to in _mapping(meanings, "codes").items()
            }
        if self._cells.empty:
            raise TableError(f"{self.path} has headings but no rows.")

    def _names(self, headings: list[str]) -> list[str]:
        plain = list(map(heading, headings))
        taken = {*plain, *self._renames.values()}
        names = []
        for name in plain:
            if name in self._renames:
                names.append(self._renames[name])
            elif name in self._renames.values():
                names.append(f"{name}_unused")
            else:
                names.append(SYNONYMS[name] if SYNONYMS.get(name, name) not in taken else name)
        return names

    def _find_header(self, pages: list[Page], worksheet: str | None, key: str) -> tuple[Page, int]:
        """The fullest row with the `key` heading, which skips any title and settles the delimiter."""
        if worksheet is not None and not (pages := [page for page in pages if page.name in (str(worksheet), "")]):
            raise TableError(f"{self.path} has no worksheet named {worksheet!r}.")
        rows = [(page, index, row) for page in pages for index, row in enumerate(page.top) if len(row) <= MAX_COLUMNS]
        if not (headers := [found for found in rows if key in self._names(found[2])]):
            fullest = max((list(filter(None, row)) for _, _, row in rows), key=len, default=[])
            raise TableError(
                f"{self.path} has no `{key}` column. Its headings seem to be: {', '.join(fullest)[:300] or 'none'}. "
                + """Name yours with, for example, --columns '{"Study ID": "patient"}'.""" * (key == "patient")
            )
        if len(names := list(dict.fromkeys(page.name for page, _, _ in headers))) > 1:
            raise TableError(
                f"{self.path} has patients on the worksheets {', '.join(names)}. Choose one with --worksheet."
            )
        page, index, _ = max(headers, key=lambda found: sum(map(bool, found[2])))
        return page, index

    def _body(self, rows: list[list[str]], header: int) -> pd.DataFrame:
        width, body = len(self.names), {}
        for number, row in enumerate(rows[header + 1 :], header + 2):
            if not "".join(row).strip() or row == self._headings:
                continue
            if "".join(row[width:]).strip():
                raise TableError(
                    f"{self.path}, row {number}: {len(row)} cells under {width} headings. "
                    "A value with a comma in it needs quotation marks."
                )
            if any(
                cell.count("\n") and cell.count(",") + cell.count(";") + cell.count("\t") >= 2 * width - 2
                for cell in row
            ):
                raise TableError(f"{self.path}, row {number}: a quotation mark is not closed, and swallows later rows.")
            body[number] = row[:width] + [""] * (width - len(row))
        return pd.DataFrame(list(body.values()), index=pd.Index(list(body), name="row"), dtype="str")

    def stop_at_problems(self) -> None:
        """For a table whose rows cannot be skipped one by one."""
        if self.problems:
            raise TableError(f"{self.path}, {min(self.problems)}.")

    def __contains__(self, name: str) -> bool:
        return name in self.names

    @property
    def rows(self) -> pd.Index:
        return self._cells.index

    def require(self, name: str, why: str = "") -> None:
        if name not in self:
            raise TableError(
                f"{self.path} has no `{name}` column{why}.{did_you_mean(name, self.names)} "
                f"Its columns are {', '.join(filter(None, self.names))}. Map your own headings with --columns."
            )

    def text(self, name: str) -> pd.Series:
        """A column's cells, tidied and decoded, with "" for every way of saying that a value is missing."""
        self.require(name)
        if self.names.count(name) > 1:
            raise TableError(
                f"{self.path} has {self.names.count(name)} columns that read as `{name}`. Rename or remove one."
            )
        cells = unguard(self._cells[self.names.index(name)].str.replace("[\u200b\ufeff]", "", regex=True).str.strip())
        if codes := self._codes.get(name):
            cells = cells.map({cell: codes.get(_code(cell), cell) for cell in cells.unique()})
        return cells.mask(cells.str.casefold().isin(values.MISSING), "").rename(name)

    def verbatim(self, name: str) -> pd.Series:
        """A column as text to copy into a comma-separated file, NaN where missing."""
        cells = self.text(name)
        if self._decimal_commas:
            cells = cells.map({cell: cell.replace(",", ".") if values.is_number(cell) else cell for cell in set(cells)})
        return cells.mask(cells == "").astype(object)

    def kind(self, name: str) -> Kind:
        """What a column holds. One that the toolkit does not know is judged by most of its cells."""
        if name in COLUMNS:
            return COLUMNS[name].kind
        cells = self.text(name)
        filled = cells[cells != ""]
        if filled.map(values.is_number).mean() > 0.5:
            return "number"
        return "yes_no" if self.is_yes_no(name) else "category"

    def is_yes_no(self, name: str) -> bool:
        return not any(isinstance(_attempt(values.yes_no, cell), ValueError) for cell in set(self.text(name)) - {""})

    def read(self, name: str, kind: Kind | None = None) -> pd.Series:
        """A column's values: floats for the numeric kinds, else objects. Missing and bad cells are NaN."""
        kind = kind or self.kind(name)
        if (name, kind) not in self._read:
            cells = self.text(name)
            distinct = Counter(cells[cells != ""])
            try:
                parse = self._parser(name, kind, distinct)
            except ValueError as error:
                if self.faults is None:
                    raise TableError(f"{self.path}, column {name}: {error}.") from error
                self.faults.append(f"column {name}: {error}.")
                parse, distinct = str, Counter()
            parsed = {cell: _attempt(parse, cell) for cell in distinct}
            errors = {cell: error for cell, error in parsed.items() if isinstance(error, ValueError)}
            for row, cell in cells[cells.isin(errors)].items():
                self.problems.add(Problem(row, name, f"{errors[cell]}, found {cell[:60]!r}"))
            good = {cell: value for cell, value in parsed.items() if cell not in errors and value is not None}
            self._read[name, kind] = cells.map(good).astype(float if kind in NUMERIC else object)
        return self._read[name, kind]

    def _parser(self, name: str, kind: Kind, cells: Counter[str]) -> Callable[[str], Any]:
        if name == "patient":
            return _patient
        if kind == "text":
            return str
        if kind == "category":
            spelling = {
                _code(cell): " ".join(cell.split()) for cell in sorted(cells, key=lambda cell: (cells[cell], cell))
            }
            return lambda cell: spelling[_code(cell)]
        if kind == "date":
            formats = [dates.user_format(self.date_format)] if self.date_format else dates.date_formats(cells)
            return partial(dates.date, formats=formats)
        if kind not in ("number", "acuity", "thickness"):
            return getattr(values, kind)

        if not self._decimal_commas and values.commas_are_unclear(cells):
            example = next(cell for cell in cells if "," in cell)
            raise ValueError(f"the comma in {example!r} could mark decimals or thousands. Write 1234 or 1.234")
        if self._decimal_commas and values.points_are_unclear(cells):
            example = next(cell for cell in cells if "." in cell)
            raise ValueError(f"the point in {example!r} could mark decimals or thousands. Write 1234 or 1.2340")
        column = COLUMNS.get(name, Column(kind))
        if kind == "acuity":
            return _within(partial(acuities.letters, notation=self._notation(name, cells)), column)
        plain = (
            [values.number(cell) for cell in cells.elements() if values.is_number(cell)] if kind == "thickness" else []
        )
        factor = 1000 if plain and np.median(plain) < 5 else 1  # thickness in mm
        return _within(
            lambda cell: round(values.number(cell) * factor, 9) if factor > 1 else values.number(cell), column
        )

    def _notation(self, name: str, cells: Counter[str]) -> str:
        given = self.acuity.get(name) if isinstance(self.acuity, Mapping) else self.acuity
        in_heading = unit_in_heading(self._headings[self.names.index(name)])
        notation = str(given).lower() if given else in_heading if in_heading in acuities.NOTATIONS else None
        if not (notation := notation or acuities.guess_notation(cells.elements())):
            raise ValueError("its values could be logMAR or decimal acuity. Pass --acuity logmar, decimal or letters")
        if notation not in acuities.NOTATIONS:
            raise ValueError(f"--acuity must be one of {', '.join(acuities.NOTATIONS)}, not {notation!r}")
        return notation


def _mapping(value: Any, flag: str) -> Mapping:
    if not isinstance(value or {}, Mapping):
        example = """{"Study ID": "patient"}""" if flag == "columns" else """{"eye": {"0": "OD", "1": "OS"}}"""
        raise TableError(f"--{flag} must be a mapping such as '{example}', not {value!r}.")
    return value or {}


def _code(value: object) -> str:
    """A cell in the form in which two spellings of one code or category are equal."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(str(value).casefold().split()))


def _attempt(parse: Callable[[str], Any], cell: str) -> Any:
    try:
        return parse(cell)
    except ValueError as error:
        return error


def _patient(cell: str) -> str:
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell):
        raise ValueError("a spreadsheet has rounded this id; export the ids again as text")
    if cell.casefold().rstrip(":") in SUMMARY_ROWS:
        raise ValueError("expected a patient; remove summary rows")
    return cell


def _within(parse: Callable[[str], float], column: Column) -> Callable[[str], float]:
    def checked(cell: str) -> float:
        value = parse(cell)
        if column.limits and not column.limits[0] <= value <= column.limits[1]:
            raise ValueError(f"expected {column.limits[0]:g} to {column.limits[1]:g} {column.unit}")
        return value

    return checked
