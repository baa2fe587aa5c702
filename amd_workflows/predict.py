"""A trained bundle on new cases. With outcomes in the table, this is an external validation."""

from pathlib import Path

import pandas as pd

from amd_workflows.bundle import Config
from amd_workflows.errors import WorkflowError
from amd_workflows.report import write_report, write_results
from tabular import Cohort, Partition
from tabular.predictions import SIMULATED, add_note, identify


def everyone(cases: Cohort) -> Partition:
    return Partition("external", 0, 0, cases.table.index[:0], cases.table.index)


def require_outcomes(cases: Cohort) -> None:
    if cases.labels.isna().all(axis=None):
        wanted = ", ".join(name for outcome in cases.task.outcomes for name in outcome.columns)
        raise WorkflowError(f"{cases.source} has no outcomes ({wanted}) to evaluate against. Run `inference` instead.")


def save_predictions(config: Config, scores: pd.DataFrame | None) -> Path:
    """Join the network's `scores` with the sidecar's models, and write the run. Returns the report's path."""
    cases, sidecar, folder = config["cases"], config["sidecar"], config["run_folder"]
    predictions = identify(sidecar.predict(cases, everyone(cases), scores), cases, sidecar.baseline)
    if sidecar.simulated_:
        predictions = add_note(predictions, SIMULATED)
    with folder.writing() as staging:
        write_results(
            staging,
            cases,
            predictions,
            sidecar,
            scans=config["scans"] if scores is not None else None,
            facts={"bundle": config["_meta_::name"], "external": True},
            resamples=config["resamples"],
            seed=config["seed"],
        )
        write_report(staging)
    return folder.path / "report.html"
