"""`amd-oct check`: every problem in a table and its scans, and a contact sheet."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from amd_workflows.bundle import Config
from amd_workflows.data import check_scans
from amd_workflows.errors import mistake_behind
from amd_workflows.report import write_contact_sheet
from tabular import Cohort, Problem, Task, read_cohort
from tabular.tables.files import write_csv


@dataclass(frozen=True)
class Findings:
    """`problems` would stop a study, and `warnings` would not."""

    problems: list[str]
    warnings: list[str]
    summary: str


def check_cohort(config: Config, folder: Path) -> Findings:
    """Run a study's own checks without stopping at any. Writes `problems.csv` and `contact_sheet.html`."""
    sheet = config["sheet"]
    sheet.faults = faults = []

    def attempt(source: Config, name: str) -> object:
        try:
            return source[name]
        except Exception as error:
            if not (mistake := mistake_behind(error)):
                raise
            faults.append(str(mistake))
            return None

    task = attempt(config, "task") if "exams" not in config.raw else None
    listed = read_cohort(sheet, task if isinstance(task, Task) else Task(outcomes=[], features={}), need_outcome=False)
    cohort = _with_exams(config, listed) if "exams" in config.raw else check_scans(listed, config["scans"])
    unknown = cohort.table.index[cohort.unlabelled] if task else cohort.table.index[:0]
    usable = cohort.table.index.drop(unknown).difference([problem.row for problem in cohort.problems])
    if task and not faults:
        attempt(config.replacing(cases=cohort.take(usable)), "splits")
    left_out = dict(cohort.excluded["reason"]) | dict.fromkeys(unknown, "no outcome")
    warnings = sorted([*cohort.warnings, *(Problem(row, "", f"is left out: {why}") for row, why in left_out.items())])

    folder.mkdir(parents=True, exist_ok=True)
    records = [("problem", None, "", fault) for fault in faults] + [
        (level, problem.row, problem.column, problem.message)
        for level, problems in (("problem", cohort.problems), ("warning", warnings))
        for problem in problems
    ]
    table = pd.DataFrame(records, columns=["level", "row", "column", "message"])
    write_csv(table, folder / "problems.csv")
    page = write_contact_sheet(folder / "contact_sheet.html", cohort, config["scans"], table)
    summary = (
        f"{len(usable):,} of {len(sheet.rows):,} rows have no fault of their own and an outcome.\nContact sheet: {page}"
    )
    return Findings([*faults, *map(str, cohort.problems)], list(map(str, warnings)), summary)


def _with_exams(config: Config, listed: Cohort) -> Cohort:
    """The rows that a study of sensitivity would have to skip, as problems."""
    cases = config.replacing(skip_invalid=True, scans=config["scans"])["cases"]
    skipped = [(row, *why.split(": ", 1)) for row, why in cases.excluded["reason"].items() if ": " in why]
    return listed.noting([Problem(*found) for found in skipped], cases.warnings)
