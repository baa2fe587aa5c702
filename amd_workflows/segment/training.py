"""Training and scoring the segmenter."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from amd_networks import RetinaUNet
from amd_transforms import BOUNDARIES, LESIONS, Scan, ScanError, SegmentRetina
from amd_transforms.simulation import draw_training_eye
from amd_workflows.bundle import Config, save_bundle
from amd_workflows.data.outlines import SiteBatches, read_outlined
from amd_workflows.data.progress import progress
from amd_workflows.errors import WorkflowError
from amd_workflows.report import headline, write_plain
from amd_workflows.report.tables import Table
from amd_workflows.report.wording import with_interval
from tabular import Cohort
from tabular.splits import assign_folds
from tabular.stats.bootstrap import Bootstrap, summarise
from tabular.stats.metrics import COLUMNS
from tabular.tables.files import write_csv

SIMULATED_EYES = 40


def _held_out(config: Config) -> np.ndarray:
    patients = config["cases"].patients
    if len(set(patients)) < 2:
        raise WorkflowError("Fine-tuning needs two patients or more, so that one can show whether it helped.")
    folds = assign_folds(patients, np.zeros(len(patients)), config["folds"], config["seed"])
    return folds == config["fold"] % (folds.max() + 1)


def _outlined(config: Config, rows: pd.Index) -> Iterator[tuple[str, Scan]]:
    cases: Cohort = config["cases"]
    for row in progress(rows, "Reading outlines"):
        try:
            yield cases.table.at[row, "patient"], read_outlined(cases, row, config["reading"])
        except ScanError as error:
            raise ScanError(f"{cases.source}, row {row}: {error}") from error


def site_batches(config: Config) -> SiteBatches:
    rows, held_out = config["cases"].table.index, _held_out(config)
    for _ in _outlined(config, rows[held_out]):  # a fault in these should show before training, not after
        pass
    return SiteBatches(config["simulated"], (scan for _, scan in _outlined(config, rows[~held_out])))


def _simulated(seed: int) -> Iterator[tuple[str, Scan]]:
    for number in range(SIMULATED_EYES):
        eye = draw_training_eye((4, 256, 256), np.random.default_rng([seed, number, 2]))
        yield str(number), replace(eye.scan, labels=eye.labels)


def _score(
    networks: dict[str, RetinaUNet], scans: Iterator[tuple[str, Scan]], split: str, simulated: bool
) -> pd.DataFrame:
    """Each boundary's mean error in pixel rows and each lesion's Dice, as ratios of sums, with patient intervals."""
    sums = []
    for patient, drawn in scans:
        for model, network in networks.items():
            try:
                found = SegmentRetina(network)(drawn)
            except ScanError:
                sums.append((patient, "scans", model, "refused", 1, 1))
                continue
            sums.append((patient, "scans", model, "refused", 0, 1))
            for name in [name for name in BOUNDARIES if name in drawn.boundaries]:
                errors = np.abs(found.boundaries[name] - drawn.boundaries[name])
                sums.append((patient, name, model, "mae_px", np.nansum(errors), np.isfinite(errors).sum()))
            for label, name in enumerate(LESIONS, 1) if drawn.labels is not None else ():
                ours, theirs = found.labels == label, drawn.labels == label
                sums.append((patient, name, model, "dice", 2 * np.sum(ours & theirs), np.sum(ours) + np.sum(theirs)))
    table = pd.DataFrame(sums, columns=["patient", "target", "model", "metric", "above", "below"])
    bootstrap, records = Bootstrap(table["patient"]), []
    for (target, model, metric), rows in table.groupby(["target", "model", "metric"], sort=False):
        if rows["below"].sum():
            with np.errstate(invalid="ignore"):
                draws = np.divide(*bootstrap.sums(rows, rows["above"], rows["below"]))
            records.append((target, model, split, "all", metric, *summarise(draws), len(rows), "simulated" * simulated))
    return pd.DataFrame(records, columns=COLUMNS)


def _report(folder: Path, metrics: pd.DataFrame, text: str) -> None:
    write_csv(metrics, folder / "metrics.csv")
    cells = metrics.assign(cell=[with_interval(row) for _, row in metrics.iterrows()])
    grid = cells.pivot_table("cell", ["target", "metric"], "model", "first", sort=False).reset_index()
    table = Table("Mean error in pixel rows, Dice overlap and the share of scans refused, with 95% intervals.", grid)
    write_plain(folder, "Segmenter", text, [table], simulated=bool(metrics["note"].any()))


def evaluate_segmenter(config: Config) -> Path:
    folder, cases = config["run_folder"], config["cases"]
    metrics = _score(
        {"segmenter": config["network"]}, _outlined(config, cases.table.index), "external", cases.simulated
    )
    with folder.writing() as staging:
        _report(staging, metrics, f"The segmenter was scored against the outlines of {len(cases)} scans.")
    return folder.path / "report.html"


def save_segmenter(config: Config) -> Path:
    """Score the trained network beside the one that it started from, and write the run."""
    folder, network = config["run_folder"], config["network"]
    weights = {
        name: w.cpu().half().contiguous() if w.is_floating_point() else w.cpu()
        for name, w in network.state_dict().items()
    }
    network.load_state_dict(weights)  # so that what is scored is what is saved
    networks = {"trained": network} | ({"received": config["received"]} if config["start"] else {})
    if config["cohort"]:
        rows = config["cases"].table.index[_held_out(config)]
        metrics = _score(networks, _outlined(config, rows), "test", config["cases"].simulated)
        text = f"The segmenter was fine-tuned, and scored on {len(rows)} scans of patients that it did not train on."
    else:
        metrics, text = (
            _score(networks, _simulated(config["seed"]), "test", True),
            "The segmenter was trained and scored.",
        )
    with folder.writing() as staging:
        _report(staging, metrics, text)
        about = {"trained_on_simulated_data": bool(metrics["note"].any()), "performance": headline(metrics, "trained")}
        save_bundle(staging / "bundle", config, about | {"fine_tuned": bool(config["start"])}, networks=[weights])
    return folder.path / "report.html"
