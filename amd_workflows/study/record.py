"""The settings that a study really used, for the report's methods paragraph and the trained bundle's metadata."""

from typing import Any

import pandas as pd

from amd_workflows.bundle import Config
from tabular import Partition
from tabular.task import names


def describe_design(config: Config, partitions: list[Partition], *, nested: bool) -> dict[str, Any]:
    folds = [partition for partition in partitions if partition.split == "cv"]
    sidecar, cases = config["sidecar"], config["cases"]
    return {
        "folds": len({partition.fold for partition in folds}),
        "repeats": len({partition.repeat for partition in folds}),
        "inner_folds": config["inner_folds"] if nested else None,
        "own_folds": "fold" in cases.table,
        "test_patients": len(set(cases.take(partitions[-1].held_out).patients)),
        "absent_features": [name for name in names(config["features"]) if name not in cases.task.features],
        "families": {name: type(family).__name__ for name, family in sidecar.families.items()},
        "baseline": sidecar.baseline,
    }


def describe_network(fit: Config, networks: int) -> dict[str, Any]:
    """Read from the built components, so that an override of any of them shows."""
    network, trainer = fit["network_def"], fit["train::trainer"]
    encoder, trains = network.encoder, fit["train_encoder"]
    return {
        "preprocessing": _steps(fit["preprocessing"]),
        "augmentation": _steps(fit["augmentation"]) if trains else [],
        "encoder": encoder.name,
        "own_weights": fit["encoder_weights"] is not None,
        "stages": encoder.stages,
        "width": encoder.width,
        "precision": encoder.active_precision(),
        "train_encoder": trains,
        "pool": network.head.pool,
        "dropout": network.head.dropout.p,
        "regularised": fit["regularise_head"],
        "l1": getattr(trainer.loss_function, "l1", 0),
        "optimizer": type(trainer.optimizer).__name__,
        "learning_rates": [group.get("initial_lr", group["lr"]) for group in trainer.optimizer.param_groups],
        "epochs": trainer.state.max_epochs,
        "batch_size": trainer.data_loader.batch_size,
        "per_bscan": fit["per_bscan"],
        "networks": networks,
    }


def _steps(compose: Any) -> list[str]:
    described = []
    for step in compose.flatten().transforms:
        inner = getattr(step, "transform", step)
        if hasattr(inner, "describe"):
            described.append(inner.describe())
        elif not type(step).__module__.startswith("amd_transforms"):
            described.append(f"{type(step).__name__} was applied")
    return described


def headline(metrics: pd.DataFrame, primary: str) -> list[dict[str, Any]]:
    """The primary model's main figures. They name no subgroup, and so no site."""
    rows = metrics[
        (metrics["model"] == primary) & (metrics["subgroup"] == "all") & metrics["metric"].isin(["r2", "mae", "auroc"])
    ]
    rows = rows.drop(columns=["model", "subgroup"]).astype(object)
    return rows.where(rows.notna(), None).to_dict("records")
