"""The three ways to train: a whole study, fusion of predictions made elsewhere, and one fit under stock MONAI."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from amd_workflows.bundle import Config, save_bundle
from amd_workflows.data import usable_cases
from amd_workflows.engines.processes import rank
from amd_workflows.errors import WorkflowError
from amd_workflows.report import describe_cohort, headline, write_report, write_results, write_transfer
from amd_workflows.study.adaptation import with_alternatives
from amd_workflows.study.models import Fitted, fit_models, fit_sidecars, mark_tuned
from amd_workflows.study.networks import config_for, shared_parts
from amd_workflows.study.protocols import transfers
from amd_workflows.study.radiomics import write_radiomics
from amd_workflows.study.record import describe_design, describe_network, describe_task, steps_of
from amd_workflows.study.steps import resumable
from tabular.predictions import identify, read_scores
from tabular.splits import describe_partitions
from tabular.tables.files import write_csv
from tabular.validation import Validation, align_scores, gather


def run_study(config: Config) -> Path:
    """All folds, all models, fusion and the report. Returns the report's path."""
    folder, cases = config["run_folder"].path, config["cases"]
    if not cases.has_scans and not cases.task.features:
        raise WorkflowError(
            f"{cases.source} has no `scan` column and none of the --features, so there is nothing to predict from."
        )
    config["splits"], config["sidecar"]
    with resumable(config) as checkpoints:
        fitted = fit_models(working := config.replacing(**shared_parts(config), checkpoints=checkpoints))
        if config["source"]:
            fitted = with_alternatives(working, fitted)
        facts = {"design": describe_design(config, fitted.partitions, nested=config.raw.get("nested", False))}
        if fitted.networks:
            fit = config_for(config, config["splits"].final, "final")
            facts["network"] = describe_network(fit, len(fitted.networks))
            fit["summary_writer"].close()
        report = _save(config, fitted, facts)
        if not config["source"] and (others := dict(transfers(config))):
            runs = {name: run if isinstance(run, str) else run_study(run).parent for name, run in others.items()}
            write_transfer(folder, cases.task.protocol, runs)
            write_report(folder)
    return report


def run_fusion(config: Config, files: Sequence[Path]) -> Path:
    """The sidecar alone, in the folds that the given prediction tables were made in."""
    config["task"]
    config = config.replacing(input_files=[config["cohort"], *files], use_scans=False)
    folder = config["run_folder"]
    cases = usable_cases(config["listed"], None, skip_invalid=config["skip_invalid"])
    cases, scores, partitions = align_scores(cases, pd.concat([read_scores(file, cases) for file in files]))
    config = config.replacing(run_folder=folder, cases=cases)
    result = fit_sidecars(config, partitions, scores)
    design = describe_design(config, partitions, nested=False) | {"given_scores": list(scores["model"].unique())}
    return _save(config, Fitted(result, partitions, None, []), {"design": design | {"own_folds": True}})


def require_scans(config: Config) -> None:
    config["run_folder"]
    if not config["listed"].has_scans:
        raise WorkflowError(f"{config['cohort']} names no scans. For the clinical models alone, use `amd-oct study`.")


def save_training(config: Config) -> Path | None:
    """Score and save the one network that `fitting` trained.

    Its threshold or interval for new cases is set on the validation fold, so the fold's own rows get neither.
    """
    cases, partition = config["cases"], config["partition"]
    scores = config["validate::evaluator"].scores(cases, partition)
    if rank():
        return None
    images = cases.without_features()
    sidecar = clone(config["sidecar"]).fit(images.take(partition.held_out), scores)
    rows = sidecar.predict(images, partition, scores)
    rows = rows[rows["model"] != "constant"].filter(regex="^(?!.*(threshold|decision|lower|upper))")
    facts = {"design": {"validation_fold": partition.fold}, "network": describe_network(config, 1)}
    result = Validation(identify(rows, cases, sidecar.fusion.baseline), pd.DataFrame(), sidecar)
    fitted = Fitted(result, [partition], None, [config["network_def"].state_dict()])
    return _save(config, mark_tuned(config, fitted), facts)


def save_estimator(config: Config) -> Path:
    """The same for a bundle without a network, whose trainer has fitted the sidecar."""
    result, partition = gather(config["cases"], config["train::trainer"].results), config["partition"]
    return _save(config, Fitted(result, [partition], None, []), {"design": {"validation_fold": partition.fold}})


def _save(config: Config, fitted: Fitted, facts: dict[str, Any]) -> Path:
    cases, folder = config["cases"], config["run_folder"]
    result, partitions, networks, scores = fitted.validation, fitted.partitions, fitted.networks, fitted.scores
    if "classifier" in config.raw:
        facts["design"]["pipeline"] = list(map(repr, config["classifier"].steps))
    uses_scans = "scan_size" in cases.table
    facts = facts | {"preprocessing": steps_of(config["preprocessing"]) if uses_scans else []}
    with folder.writing() as staging:
        primary, metrics = write_results(
            staging,
            cases,
            result.predictions,
            result.sidecar,
            scans=config["scans"] if uses_scans else None,
            facts=facts | {"bundle": config.name, "resamples": config["resamples"], "seed": config["seed"]},
            own_threshold=config["report_optimistic"],
            incidences=config["incidences"],
        )
        write_csv(describe_partitions(cases, partitions), staging / "splits.csv")
        if len(result.shap):
            write_csv(result.shap, staging / "shap.csv")
        if scores is not None and len(inner := scores[scores["split"] == "inner"]):
            write_csv(identify(inner, cases), staging / "inner_predictions.csv")
        if "radiomics" in cases.measures:
            write_radiomics(staging, config)
        about = describe_task(result.sidecar) | describe_cohort(cases.take(partitions[-1].train))
        about |= {
            "primary_model": primary,
            "performance": headline(metrics, primary),
            "preprocessing": facts["preprocessing"],
            "encoder": facts.get("network", {}).get("encoder"),
            "fine_tuned": bool(config["pretrained"]),
        }
        save_bundle(staging / "bundle", config, about, sidecar=result.sidecar, networks=networks, uses_scans=uses_scans)
        write_report(staging)
    return folder.path / "report.html"
