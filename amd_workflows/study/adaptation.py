"""What a fine-tuned model is compared with: the model as received, recalibrated, and trained from scratch."""

import pandas as pd

from amd_workflows.bundle import Config
from amd_workflows.study.models import Fitted, fit_models
from amd_workflows.study.networks import shared_parts
from tabular import ElasticNet, Fusion, Sidecar, validate
from tabular.models.base import Tuned
from tabular.predictions import SIMULATED, add_note, identify
from tabular.splits import everyone

RECEIVED, RECALIBRATED, SCRATCH = "received", "recalibrated", "scratch"


class Recalibration(Fusion):
    """A new intercept and slope for one score. The slope leaves 1 only as far as held-out patients support."""

    def _plan(self) -> dict[str, Tuned]:
        return {"stack_linear": ElasticNet(l1_ratios=[0.0], prior=[1.0])}


def with_alternatives(config: Config, tuned: Fitted) -> Fitted:
    """All are scored on the same held-out patients."""
    cases, fusion = config["cases"], config["fusion"]
    received = _as_received(config)
    held_out = [
        received[received.index.isin(p.held_out)].assign(split=p.split, repeat=p.repeat, fold=p.fold)
        for p in tuned.partitions
    ]
    # The received model saw none of these patients, so its predictions serve as inner ones too.
    inner = [
        received[received.index.isin(p.train)].assign(split="inner", repeat=p.repeat, fold=p.fold)
        for p in tuned.partitions[:-1]
    ]
    rules = {name: getattr(fusion, name) for name in ("baseline", "coverage", "threshold", "specificity", "seed")}
    recalibrated = validate(
        Sidecar(Recalibration({}, **rules)), cases.without_features(), tuned.partitions, pd.concat([*held_out, *inner])
    ).predictions
    afresh = fit_models(config.replacing(**shared_parts(config) | {"source": None}, fit_prefix="scratch_"))
    parts = [
        tuned.validation.predictions,
        identify(pd.concat(held_out), cases, fusion.baseline),
        _renamed(recalibrated, "stack_linear", RECALIBRATED),
        _renamed(afresh.validation.predictions, afresh.primary, SCRATCH),
    ]
    tuned = tuned.with_predictions(pd.concat(parts))
    if config["source"].sidecar.simulated_:
        tuned.validation.sidecar.simulated_ = True
        return tuned.with_predictions(add_note(tuned.validation.predictions, SIMULATED))
    return tuned


def _as_received(config: Config) -> pd.DataFrame:
    cases, source = config["cases"], config["source"]
    model = Config.for_model(
        source.folder, **{name: config[name] for name in ("device", "precision", "trust_code", "scheduler")}
    )
    scores = model.replacing(cases=cases, scans=config["scans"])["scores"]
    rows = source.sidecar.predict(cases, everyone(cases), scores)
    return _renamed(rows, source.sidecar.primary_among(list(rows["model"].unique())), RECEIVED)


def _renamed(rows: pd.DataFrame, model: str, name: str) -> pd.DataFrame:
    return rows[rows["model"] == model].assign(model=name)
