"""Every model of a study, cross-validated."""

from dataclasses import dataclass, replace

import pandas as pd

from amd_workflows.bundle import Config, Weights
from amd_workflows.study.networks import fit_networks, shared_parts
from amd_workflows.study.steps import run_steps
from tabular import Partition
from tabular.predictions import OPTIMISTIC, add_note
from tabular.validation import Validation, gather, validate_one


@dataclass(frozen=True)
class Fitted:
    """`scores` are the image model's, inner folds included, and `networks` the weights to save."""

    validation: Validation
    partitions: list[Partition]
    scores: pd.DataFrame | None
    networks: list[Weights]

    @property
    def primary(self) -> str:
        return self.validation.sidecar.primary_among(list(self.validation.predictions["model"].unique()))

    def with_predictions(self, predictions: pd.DataFrame) -> "Fitted":
        return replace(self, validation=replace(self.validation, predictions=predictions))


def fit_models(config: Config) -> Fitted:
    config = config.replacing(**shared_parts(config))
    scores, networks = fit_networks(config) if config.has_network else (None, [])
    partitions = [*config["splits"].outer, config["splits"].final]
    return mark_tuned(config, Fitted(fit_sidecars(config, partitions, scores), partitions, scores, networks))


def fit_sidecars(config: Config, partitions: list[Partition], scores: pd.DataFrame | None) -> Validation:
    config = config.replacing(
        cases=config["cases"], sidecar=config["sidecar"], scores=scores, feature_store=None, encoder=None
    )
    steps = {f"{part.split}_{part.repeat}_{part.fold}": part for part in partitions}
    return gather(config["cases"], run_steps(config, _fuse, steps, "Fitting clinical and fused models"))


def _fuse(config: Config, _: str, partition: Partition) -> Validation:
    return validate_one(config["sidecar"], config["cases"], partition, config.raw["scores"])


def mark_tuned(config: Config, fitted: Fitted) -> Fitted:
    """Where a search or the choice of an epoch saw the folds' outcomes, only the test set is clean."""
    rows = fitted.validation.predictions
    by_epoch = rows["model"].str.match("image|stack_|average_|ensemble") & bool(config.raw.get("best_epoch"))
    by_search = (rows["model"] != "constant") & bool(config.raw.get("tuned_on"))
    return fitted.with_predictions(add_note(rows, OPTIMISTIC, (rows["split"] == "cv") & (by_epoch | by_search)))
