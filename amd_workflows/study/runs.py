"""The three ways to train: a whole study, fusion of predictions made elsewhere, and one fit under stock MONAI."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from amd_workflows.bundle import Config, Weights, save_bundle
from amd_workflows.data import usable_cases
from amd_workflows.data.progress import progress
from amd_workflows.errors import WorkflowError
from amd_workflows.report import write_report, write_results
from amd_workflows.study.networks import config_for, fit_networks
from amd_workflows.study.record import describe_design, describe_network, headline
from tabular import Partition, validate
from tabular.predictions import identify, read_scores
from tabular.splits import describe_partitions
from tabular.tables.files import write_csv
from tabular.validation import Validation, align_scores


def run_study(config: Config) -> Path:
    """All folds, all models, fusion and the report. Returns the report's path."""
    config["run_folder"]
    cases, splits = config["cases"], config["splits"]
    if not cases.has_scans and not cases.task.features:
        raise WorkflowError(
            f"{cases.source} has no `scan` column and none of the --features, so there is nothing to predict from."
        )
    scores, networks = fit_networks(config) if cases.has_scans else (None, [])
    partitions = [*splits.outer, splits.final]
    result = validate(config["sidecar"], cases, progress(partitions, "Fitting clinical and fused models"), scores)
    facts = {"design": describe_design(config, partitions, nested=config["nested"])}
    if networks:
        facts["network"] = describe_network(fit := config_for(config, splits.final, "final"), len(networks))
        fit["summary_writer"].close()
    return _save(config, result, partitions, networks, facts, scores)


def run_fusion(config: Config, files: Sequence[Path]) -> Path:
    """The sidecar alone, in the folds that the given prediction tables were made in."""
    config = config.replacing(input_files=[config["cohort"], *files], use_scans=False)
    folder = config["run_folder"]
    cases = usable_cases(config["listed"], None, skip_invalid=config["skip_invalid"])
    cases, scores, partitions = align_scores(cases, pd.concat([read_scores(file, cases) for file in files]))
    config = config.replacing(run_folder=folder, cases=cases)
    result = validate(config["sidecar"], cases, progress(partitions, "Fitting clinical and fused models"), scores)
    design = describe_design(config, partitions, nested=False) | {"given_scores": list(scores["model"].unique())}
    return _save(config, result, partitions, [], {"design": design | {"own_folds": True}})


def require_scans(config: Config) -> None:
    config["run_folder"]
    if not config["listed"].has_scans:
        raise WorkflowError(f"{config['cohort']} names no scans. For the clinical models alone, use `amd-oct study`.")


def save_training(config: Config) -> Path:
    """Score and save the one network that `fitting` trained.

    Its threshold or interval for new cases is set on the validation fold, so the fold's own rows get neither.
    """
    cases, partition = config["cases"], config["partition"]
    scores = config["validate::evaluator"].scores(cases, partition)
    images = cases.without_features()
    sidecar = clone(config["sidecar"]).fit(images.take(partition.held_out), scores)
    rows = sidecar.predict(images, partition, scores)
    rows = rows[rows["model"] != "constant"].drop(columns=["threshold", "decision", "lower", "upper"], errors="ignore")
    facts = {"design": {"validation_fold": partition.fold}, "network": describe_network(config, 1)}
    result = Validation(identify(rows, cases, sidecar.baseline), pd.DataFrame(), sidecar)
    return _save(config, result, [partition], [config["network_def"].state_dict()], facts)


def _save(
    config: Config,
    result: Validation,
    partitions: list[Partition],
    networks: list[Weights],
    facts: dict[str, Any],
    scores: pd.DataFrame | None = None,
) -> Path:
    cases, folder = config["cases"], config["run_folder"]
    with folder.writing() as staging:
        primary, metrics = write_results(
            staging,
            cases,
            result.predictions,
            result.sidecar,
            scans=config["scans"] if networks else None,
            facts=facts | {"bundle": config["_meta_::name"]},
            resamples=config["resamples"],
            seed=config["seed"],
            own_threshold=config["report_optimistic"],
        )
        write_csv(describe_partitions(cases, partitions), staging / "splits.csv")
        if len(result.shap):
            write_csv(result.shap, staging / "shap.csv")
        if scores is not None and len(inner := scores[scores["split"] == "inner"]):
            write_csv(identify(inner, cases), staging / "inner_predictions.csv")
        patients = len(set(cases.take(partitions[-1].train).patients))
        about = {"primary_model": primary, "training_patients": patients, "performance": headline(metrics, primary)}
        save_bundle(staging / "bundle", config, result.sidecar, networks, about)
        write_report(staging)
    return folder.path / "report.html"
