"""The image model's part of a study: the bundle's own `fitting`, once for each partition."""

import copy
import logging
import time
from dataclasses import replace
from typing import Any

import pandas as pd

from amd_workflows.bundle import Config, Weights
from amd_workflows.study.steps import run_steps
from tabular import Partition, Splits
from tabular.validation import OWN

log = logging.getLogger(__name__)


def shared_parts(config: Config) -> dict[str, Any]:
    """What all fits of a study have in common."""
    encoding = ("feature_store", "encoder") if config.has_network else ()
    return {name: config[name] for name in ("run_folder", "task", "cases", "splits", "scans", "source", *encoding)}


def config_for(config: Config, partition: Partition, name: str, **objects: Any) -> Config:
    """The bundle's config for one fit, sharing the cohort, the cached features and the frozen encoder."""
    shared = shared_parts(config)
    if config["train_encoder"]:
        shared["encoder"] = copy.deepcopy(shared["encoder"])
    return config.replacing(**shared | objects, partition=partition, fit_name=config.raw.get("fit_prefix", "") + name)


def fit_networks(config: Config) -> tuple[pd.DataFrame, list[Weights]]:
    """Held-out image scores for all partitions, and the weights to save: one refit, or an ensemble of the folds'."""
    cases, splits, ensemble = config["cases"], config["splits"], config["ensemble"]
    if config["regularise_head"] or not config["train_encoder"]:
        config["feature_store"].of(cases.table.index)
    plan = _plan(splits, nested=config["nested"], refit=not ensemble)
    if config["train_encoder"]:
        _announce_duration(config, plan)

    fits = list(run_steps(config, _train, plan, "Training networks"))
    scores = [table for tables, _, _ in fits for table in tables]
    if tests := [test for _, test, _ in fits if test is not None]:
        scores.append(tests[0].assign(prediction=sum(table["prediction"].to_numpy() for table in tests) / len(tests)))
    return pd.concat(scores), [weights for _, _, weights in fits if weights]


def _train(config: Config, name: str, partition: Partition) -> tuple[list, pd.DataFrame | None, Weights | None]:
    """One network's scores, those for the test set where it is one of an ensemble, and its weights where saved."""
    fit, final, ensemble = config_for(config, partition, name), config["splits"].final, config["ensemble"]
    fit["fitting"]
    with fit["summary_writer"]:
        scores = [fit["validate::evaluator"].scores(config["cases"], partition)]
        if config["report_optimistic"] and config["fusion"].ensemble is not None and partition.split == "cv":
            scores.append(_scores_on(fit, replace(partition, split=OWN, held_out=partition.train)))
        saved = partition.split == ("cv" if ensemble else "test") and partition.repeat == 0
        test = _scores_on(fit, final) if saved and ensemble and len(final.held_out) else None
    return scores, test, fit["network_def"].state_dict() if saved else None


def fit_one(config: Config, name: str, partition: Partition, scored: Partition) -> pd.DataFrame:
    """Train on `partition`, and give the scores of `scored`'s held-out rows."""
    fit = config_for(config, partition, name)
    fit["fitting"]
    with fit["summary_writer"]:
        return _scores_on(fit, scored)


def _scores_on(fit: Config, partition: Partition) -> pd.DataFrame:
    """A fitted network's scores for other rows than its own held-out ones."""
    shared = shared_parts(fit) | {key: fit[key] for key in ("network", "head", "summary_writer")}
    return fit.replacing(**shared, partition=partition)["validate::evaluator"].scores(fit["cases"], partition)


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
