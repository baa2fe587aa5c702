"""The cases that a trained model is asked about."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from amd_transforms import ScanError, find_exports
from amd_transforms.readers.formats import identify
from amd_workflows.data.checks import usable_cases
from amd_workflows.data.scan_store import ScanStore
from amd_workflows.errors import WorkflowError
from tabular import Cohort, Sheet, Sidecar, read_cohort
from tabular.task import table_horizon

log = logging.getLogger(__name__)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


def open_cases(path: Path, **options: Any) -> Sheet:
    """A table. A scan, or a folder tree of scans, becomes a table in which each scan's path stands for its patient."""
    if path.is_dir():
        found = list(find_exports(path))
    else:
        try:
            found = [] if path.suffix.lower() in TABLE_SUFFIXES else [identify(path)[0]]
        except ScanError:
            found = []
        if not found:
            return Sheet(path, **options)
    if not found:
        raise WorkflowError(f"There are no scans in {path}.")
    path = path.absolute()
    names = [scan.absolute().relative_to(path.parent).as_posix() for scan in found]
    return Sheet(path, rows=[["patient", "scan"], *([name, name] for name in names)])


def new_cases(
    sheet: Sheet,
    sidecar: Sidecar,
    scans: ScanStore,
    *,
    has_network: bool,
    skip_invalid: bool,
    horizon_days: float | None,
    allow_other_horizon: bool,
) -> Cohort:
    """With no scans, the clinical models run. With no clinical columns, the image model runs. A part is an error."""
    task = sidecar.task_
    use_scans = has_network and "scan" in sheet and (sheet.text("scan") != "").any()
    if not use_scans and not task.features:
        sheet.require("scan", ", which this model predicts from")
        raise WorkflowError(f"{sheet.path} names no scan, and this model predicts from scans.")
    if not use_scans or any(name in sheet for name in task.features):
        for name in task.features:
            sheet.require(name, f", but the model uses {', '.join(task.features)} (leave unknown cells empty)")
    elif task.features:
        log.warning("Warning: without %s, only the image model predicts.", ", ".join(task.features))
    if sidecar.scores_ and not use_scans:
        log.warning("Warning: without scans, only the clinical models predict.")

    cohort = read_cohort(sheet, task, need_outcome=False, need_scan=use_scans)
    if not use_scans:
        cohort = replace(cohort, table=cohort.table.drop(columns="scan", errors="ignore"))
    horizon = table_horizon(sheet, horizon_days)
    scored = cohort.labels.notna().any(axis=None)
    if scored and horizon and task.horizon_days and horizon != task.horizon_days and not allow_other_horizon:
        raise WorkflowError(
            f"The model predicts the outcome at {task.horizon_days:g} days, but {sheet.path} has it at {horizon:g}. "
            "To score it all the same, pass --allow_other_horizon True."
        )
    # A folder has no table to correct, so its bad files are always listed and skipped.
    return usable_cases(cohort, scans, skip_invalid=skip_invalid or sheet.path.is_dir(), for_training=False)
