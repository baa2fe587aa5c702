"""The settings that a study really used, for the report's methods paragraph and the trained bundle's metadata."""

from typing import Any

from amd_networks import AttentionHead
from amd_workflows.bundle import Config
from tabular import Partition, Sidecar
from tabular.task import names


def describe_design(config: Config, partitions: list[Partition], *, nested: bool) -> dict[str, Any]:
    folds = [partition for partition in partitions if partition.split == "cv"]
    fusion, cases = config["fusion"], config["cases"]
    return {
        "folds": len({partition.fold for partition in folds}),
        "repeats": len({partition.repeat for partition in folds}),
        "inner_folds": config["inner_folds"] if nested else None,
        "own_folds": "fold" in cases.table,
        "test_patients": len(set(cases.take(partitions[-1].held_out).patients)),
        "absent_features": [name for name in names(config["features"]) if name not in cases.task.features],
        "families": {name: type(family).__name__ for name, family in fusion.families.items()},
        "ridge": [name for name, family in fusion.families.items() if not any(getattr(family, "l1_ratios", [1]))],
        "baseline": fusion.baseline,
        "logged": [name for name in fusion.logged if name in cases.task.features],
        "protocol": cases.task.protocol,
        "searched": bool(config.raw.get("tuned_on")),
        "fine_tuned": bool(config["source"]),
    }


def describe_network(fit: Config, networks: int) -> dict[str, Any]:
    """Read from the built components, so that an override of any of them shows."""
    network, trainer = fit["network_def"], fit["train::trainer"]
    encoder, trains = network.encoder, fit["train_encoder"]
    return {
        "preprocessing": steps_of(fit["preprocessing"]),
        "augmentation": steps_of(fit["augmentation"]) if trains else [],
        "encoder": encoder.name,
        "own_weights": fit["encoder_weights"] is not None,
        "stages": encoder.stages,
        "width": encoder.width,
        "precision": encoder.active_precision(),
        "train_encoder": trains,
        "pool": network.head.pool,
        "attention": isinstance(network.head, AttentionHead),
        "use_position": getattr(network.head, "use_position", False),
        "graded": list(fit["task"].graded),
        "ppi": trainer.intervention is not None,
        "best_epoch": fit["best_epoch"],
        "dropout": network.head.dropout.p,
        "regularised": fit["regularise_head"],
        "l1": getattr(trainer.loss_function, "l1", 0),
        "optimizer": type(trainer.optimizer).__name__,
        "learning_rates": [group.get("initial_lr", group["lr"]) for group in trainer.optimizer.param_groups],
        "epochs": trainer.state.max_epochs,
        "batch_size": trainer.data_loader.batch_size or trainer.data_loader.batch_sampler.batch_size,
        "per_bscan": fit["per_bscan"],
        "networks": networks,
    }


def steps_of(compose: Any) -> list[str]:
    described = []
    for step in compose.flatten().transforms:
        inner = getattr(step, "transform", step)
        if hasattr(inner, "describe"):
            described.append(inner.describe())
        elif not type(step).__module__.startswith("amd_transforms"):
            described.append(f"{type(step).__module__.partition('.')[0]}'s {type(step).__name__} was applied")
    return described


def describe_task(sidecar: Sidecar) -> dict[str, Any]:
    task = sidecar.task_
    return {
        "outcomes": [{"name": outcome.name, "label": outcome.label, "unit": outcome.unit} for outcome in task.outcomes],
        "horizon_days": task.horizon_days,
        "features": list(task.features),
        "graded": list(task.graded),
        "protocol": task.protocol,
        "trained_on_simulated_data": sidecar.simulated_,
    }
