"""A trained bundle on new cases. With outcomes in the table, this is an external validation."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch

import amd_networks
from amd_networks import explain
from amd_networks.precision import resolve_precision
from amd_networks.saliency import Explanation
from amd_workflows.bundle import Config
from amd_workflows.bundle.config import referred_to
from amd_workflows.bundle.locate import WEIGHTS
from amd_workflows.data.cache import code_digest, digest, file_digest
from amd_workflows.data.progress import progress
from amd_workflows.data.spread import spread
from amd_workflows.engines.evaluator import image_scores
from amd_workflows.errors import WorkflowError
from amd_workflows.report import write_report, write_results, write_saliency
from amd_workflows.report.screening import POINTS
from tabular import Cohort
from tabular.cohort import KEYS
from tabular.predictions import SIMULATED, add_note, identify
from tabular.splits import everyone
from tabular.tables.files import write_csv

CHUNK = 16  # scans in one task


def require_outcomes(cases: Cohort) -> None:
    if cases.labels.isna().all(axis=None):
        wanted = ", ".join(name for outcome in cases.task.outcomes for name in outcome.columns)
        raise WorkflowError(f"{cases.source} has no outcomes ({wanted}) to evaluate against. Run `inference` instead.")


def screened(cohort: Path | None, model: Path) -> str | None:
    """What makes a second screening of a folder the same as the first, so that it may refresh the list."""
    if cohort is None or not cohort.is_dir():
        return None
    return digest(cohort.resolve(), *map(file_digest, sorted((model / "models").iterdir())))


def network_scores(config: Config) -> pd.DataFrame | None:
    """The image model's rows. Each scan's outputs are cached, so a second run does only what is new."""
    cases, scans = config["cases"], config["scans"]
    if not config.has_network:
        return None
    device = torch.device(config["device"])
    model = (
        [config.raw[name] for name in referred_to(config.raw, ["network_def"])],
        file_digest(config["bundle_root"] / WEIGHTS),
    )
    how = resolve_precision(config["precision"], device), device.type, code_digest(amd_networks), timm.__version__
    keys = {
        row: digest(scans.prepared[row].volume, scans.prepared[row].position, graded, model, how)
        for row, graded in zip(cases.table.index, cases.graded, strict=True)
    }
    outputs = {row: record["outputs"] for row, key in keys.items() if (record := scans.cache.record(key))}
    if new := [row for row in keys if row not in outputs]:
        shared = config.replacing(cases=cases, scans=scans)
        chunks = [new[start : start + CHUNK] for start in range(0, len(new), CHUNK)]
        for found in spread(_outputs, shared, chunks, "Predicting", config["scheduler"]):
            for row, values in found.items():
                scans.cache.put_record(keys[row], {"outputs": values})
            outputs |= found
    return image_scores(cases, everyone(cases), outputs)


def _outputs(config: Config, rows: list[int]) -> dict[int, np.ndarray]:
    return config.replacing(cases=config["cases"].take(rows), network=config["network"])["evaluator"].outputs()


def save_predictions(config: Config, scores: pd.DataFrame | None) -> Path:
    """Join the network's `scores` with the sidecar's models, and write the run. Returns the report's path."""
    cases, sidecar, folder = config["cases"], config["sidecar"], config["run_folder"]
    predictions = identify(sidecar.predict(cases, everyone(cases), scores), cases, sidecar.fusion.baseline)
    if sidecar.simulated_:
        predictions = add_note(predictions, SIMULATED)
    unlike = sidecar.usual_.notes(cases.numbers)
    predictions["note"] = (predictions["note"] + "; " + unlike[predictions.index].to_numpy()).str.strip("; ")
    facts = {
        "bundle": config.name,
        "external": True,
        "unlike": int((unlike != "").sum()),
        "screened": screened(config["cohort"], config["bundle_root"]),
        **{name: config[name] for name in ("resamples", "seed")},
    }
    with folder.writing() as staging:
        scans = config["scans"] if cases.has_scans else None
        primary, _ = write_results(
            staging, cases, predictions, sidecar, scans=scans, facts=facts, incidences=config["incidences"]
        )
        write_csv(
            _ranking(predictions[predictions["model"] == primary], config["operating_point"]), staging / "ranking.csv"
        )
        if config["saliency"]:
            write_saliency(staging, cases, _explanations(config))
        write_report(staging)
    return folder.path / "report.html"


def _ranking(rows: pd.DataFrame, point: str) -> pd.DataFrame:
    """The main target, highest first, with the decision at the chosen operating point."""
    if point not in POINTS or (POINTS[point] and f"{POINTS[point]}threshold" not in rows):
        raise WorkflowError(
            f"--operating_point is balanced, or strict for a model trained with --specificity, not {point}."
        )
    rows = rows[rows["target"] == rows["target"].iloc[0]].sort_values("prediction", ascending=False, kind="stable")
    chosen = {name: rows[POINTS[point] + name] for name in ("threshold", "decision") if POINTS[point] + name in rows}
    ranked = rows.filter([*KEYS, "target", "model", "prediction", "lower", "upper"]).assign(**chosen, note=rows["note"])
    ranked.insert(0, "rank", np.arange(len(ranked)) + 1)
    return ranked


def _explanations(config: Config) -> Iterator[tuple[dict, Explanation]]:
    """Each case's network input, with the saliency of the first outcome."""
    if not config.has_network or not len(dataset := config["dataset"]):
        raise WorkflowError("--saliency needs a model with a network, and scans to predict from.")
    for index in progress(range(len(dataset)), "Drawing saliency"):
        case = dataset[index]
        inputs = (case[name].to(config["device"]) for name in ("image", "position", "graded"))
        yield case, explain(config["network"], *inputs, method=config["saliency_method"])
