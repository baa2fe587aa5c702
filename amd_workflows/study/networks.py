"""The image model's part of a study: the bundle's own `fitting`, once for each partition."""

import copy
import logging
import time
from typing import Any

import pandas as pd

from amd_workflows.bundle import Config, Weights
from amd_workflows.data.progress import progress
from tabular import Partition, Splits

log = logging.getLogger(__name__)
SHARED = ("run_folder", "task", "cases", "splits", "scans", "feature_store", "encoder")


def config_for(config: Config, partition: Partition, name: str, **objects: Any) -> Config:
    """The bundle's config for one fit, sharing the cohort, the cached features and the frozen encoder."""
    shared = {key: config[key] for key in SHARED}
    if config["train_encoder"]:
        shared["encoder"] = copy.deepcopy(shared["encoder"])
    return config.replacing(**shared | objects, partition=partition, fit_name=name)


def fit_networks(config: Config) -> tuple[pd.DataFrame, list[Weights]]:
    """Held-out image scores for all partitions, and the weights to save: one refit, or an ensemble of the folds'."""
    cases, splits, ensemble = config["cases"], config["splits"], config["ensemble"]
    if config["regularise_head"] or not config["train_encoder"]:
        config["feature_store"].of(cases.table.index)
    plan = _plan(splits, nested=config["nested"], refit=not ensemble)
    if config["train_encoder"]:
        _announce_duration(config, plan)

    scores, tests, weights = [], [], []
    for name, partition in progress(plan.items(), "Training networks"):
        fit = config_for(config, partition, name)
        fit["fitting"]
        scores.append(fit["validate::evaluator"].scores(cases, partition))
        if partition.split == ("cv" if ensemble else "test") and partition.repeat == 0:
            weights.append(fit["network_def"].state_dict())
            if ensemble and len(splits.test):
                on_test = config_for(
                    config, splits.final, name, **{key: fit[key] for key in ("network", "head", "summary_writer")}
                )
                tests.append(on_test["validate::evaluator"].scores(cases, splits.final))
        fit["summary_writer"].close()
    if tests:
        scores.append(tests[0].assign(prediction=sum(table["prediction"].to_numpy() for table in tests) / len(tests)))
    return pd.concat(scores), weights


def _plan(splits: Splits, *, nested: bool, refit: bool) -> dict[str, Partition]:
    plan = {}
    for outer in splits.outer:
        plan[name := f"repeat{outer.repeat}_fold{outer.fold}"] = outer
        if nested:
            plan |= {f"{name}_inner{number}": inner for number, inner in enumerate(splits.inner(outer))}
    return plan | ({"final": splits.final} if refit else {})


def _announce_duration(config: Config, plan: dict[str, Partition]) -> None:
    """Time a step of a throwaway network. The first step is slower than the rest, so the second counts."""
    name, first = next(iter(plan.items()))
    trial = config_for(config, first, name)
    trainer = trial["train::trainer"]
    batch = next(iter(trainer.data_loader))
    for _ in range(2):
        start = time.perf_counter()
        float(trainer._iteration(trainer, batch)["loss"].detach())
    trial["summary_writer"].close()
    steps = (
        trainer.state.max_epochs
        * trainer.state.epoch_length
        * sum(len(p.train) for p in plan.values())
        / len(first.train)
    )
    minutes = steps * (time.perf_counter() - start) / 60
    duration = f"{minutes / 60:.1f} hours" if minutes > 90 else f"{max(minutes, 1):.0f} min"
    log.info("Training %d networks, encoder included, will take about %s.", len(plan), duration)
