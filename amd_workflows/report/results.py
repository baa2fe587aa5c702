"""A run's result files, which are all that its report reads."""

import json
import logging
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from amd_workflows.data import ScanStore
from tabular import Cohort, Scorer, Sidecar
from tabular.cohort import NO_OUTCOME, row_keys
from tabular.stats.summary import characteristics
from tabular.tables.files import write_csv

log = logging.getLogger(__name__)
SAMPLES = 4
DESCRIBED = ("age", "sex", "eye", "site")
LIBRARIES = ("amd-oct", "monai", "torch", "timm", "scikit-learn")


def write_results(
    folder: Path,
    cases: Cohort,
    predictions: pd.DataFrame,
    sidecar: Sidecar,
    *,
    scans: ScanStore | None,
    facts: dict[str, Any],
    resamples: int,
    seed: int,
    own_threshold: bool = False,
) -> tuple[str, pd.DataFrame]:
    """Write the tables and `run.json`. Returns the primary model and the metrics."""
    models, task = list(predictions["model"].unique()), sidecar.task_
    primary = sidecar.primary_among(models)
    family = primary.partition("_")[2] if primary.startswith(("stack_", "average_")) else "linear"
    pairs = [(f"stack_{family}", family), (primary, "baseline_only"), (primary, "constant")]
    scorer = Scorer(predictions, task.outcomes, resamples, seed)
    metrics = scorer.metrics(own_threshold=own_threshold)

    write_csv(predictions, folder / "predictions.csv")
    excluded = row_keys(cases.excluded).assign(reason=cases.excluded["reason"].to_numpy())
    write_csv(excluded.rename_axis("row").reset_index().replace({"row": {0: np.nan}}), folder / "excluded.csv")
    if len(metrics):
        write_csv(metrics, folder / "metrics.csv")
        write_csv(scorer.compare(pairs), folder / "comparisons.csv")
    _write_characteristics(folder, cases, predictions)
    if scans:
        _write_samples(folder, cases, scans)

    outcomes = [
        {"name": o.name, "label": o.label, "unit": o.unit, "kind": o.kind, "targets": o.targets} for o in task.outcomes
    ]
    reasons = cases.excluded["reason"].map(lambda reason: "failed a check" if ":" in reason else reason)
    run = facts | {
        "outcomes": outcomes,
        "horizon_days": task.horizon_days,
        "features": list(task.features),
        "primary": primary,
        "models": models,
        "scan_test": pairs[0],
        "coverage": sidecar.coverage,
        "resamples": resamples,
        "seed": seed,
        "simulated_cases": cases.simulated,
        "simulated_model": sidecar.simulated_,
        "rows": len(cases),
        "patients": len(set(cases.patients)),
        "excluded": dict(Counter(reasons)),
        "warnings": list(map(str, cases.warnings)),
        "versions": {name: version(name) for name in LIBRARIES},
    }
    (folder / "run.json").write_text(json.dumps(run, indent=2), encoding="utf-8")
    return primary, metrics


def _write_characteristics(folder: Path, cases: Cohort, predictions: pd.DataFrame) -> None:
    shown = [name for name in dict.fromkeys(("patient", *DESCRIBED, *cases.task.features)) if name in cases.table]
    table = cases.table[shown].join(cases.labels.drop(columns=shown, errors="ignore"))
    tested = table.index.isin(predictions.index[predictions["split"] == "test"])
    groups = {"Development": table[~tested], "Test": table[tested]} if tested.any() else {"All": table}
    write_csv(characteristics(groups), folder / "characteristics.csv")
    if len(lost := cases.excluded[cases.excluded["reason"].str.startswith(NO_OUTCOME)]):
        compared = {
            "With an outcome": cases.table[shown],
            "Without": lost.reset_index(drop=True).reindex(columns=shown),
        }
        write_csv(characteristics(compared), folder / "dropouts.csv")


def _write_samples(folder: Path, cases: Cohort, scans: ScanStore) -> None:
    rows = cases.table.index[np.unique(np.linspace(0, len(cases) - 1, SAMPLES).round().astype(int))]
    arrays = {}
    for row in rows:
        volume = scans.volume(row)[0]
        arrays[f"before_{row}"], arrays[f"retina_{row}"] = scans.preview(row)
        arrays[f"after_{row}"] = volume[len(volume) // 2]
    np.savez_compressed(folder / "samples.npz", allow_pickle=False, rows=rows.to_numpy(), **arrays)
