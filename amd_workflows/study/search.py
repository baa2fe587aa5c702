"""A search over any of a bundle's settings, with Optuna. It never sees the test patients."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
import yaml
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from amd_workflows.bundle import Config
from amd_workflows.bundle.settings import typed
from amd_workflows.data.progress import progress
from amd_workflows.data.spread import spread
from amd_workflows.errors import WorkflowError
from amd_workflows.study.identity import identity
from amd_workflows.study.models import fit_models
from amd_workflows.study.networks import fit_one
from tabular import Cohort, Scorer
from tabular.predictions import identify
from tabular.stats.metrics import main_metric
from tabular.tables.files import write_csv

log = logging.getLogger(__name__)
TEST_SHARE = 0.2  # where the recipe sets no patients aside
SAMPLERS = {"random": optuna.samplers.RandomSampler, "tpe": optuna.samplers.TPESampler}
DESIGN = {
    "cohort",
    "target",
    "seed",
    "folds",
    "test_share",
    "validation_share",
    "protocol",
    "horizon_days",
    "skip_invalid",
}


def run_search(config: Config, *, trials: int, space: Path | None = None, sampler: str = "random") -> str:
    """Writes `trials.csv`, and `best.yaml` as a recipe for `study`. Run again, it goes on. Returns a summary."""
    if sampler not in SAMPLERS or not isinstance(trials, int) or trials < 1:
        raise WorkflowError(f"--sampler is {' or '.join(SAMPLERS)}, and --trials a whole number above 0.")
    distributions = _distributions(_read(space) if space else config["search_space"])
    for name, distribution in distributions.items():
        config.overridden({name: distribution.to_external_repr(getattr(distribution, "low", 0))})
    config = config.replacing(test_share=config["test_share"] or TEST_SHARE)
    folder, splits = config["run_folder"].path, config["splits"]
    if not len(splits.test):
        raise WorkflowError("The table's `split` column names no test patient. A search needs some to be judged on.")

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    journal = str(folder / "search.log")
    storage = optuna.storages.JournalStorage(JournalFileBackend(journal, JournalFileOpenLock(journal, grace_period=3)))
    study = optuna.create_study(storage=storage, study_name="search", direction="maximize", load_if_exists=True)
    wanted = identity(config, distributions, sampler)
    if study.user_attrs.get("identity", wanted) != wanted:
        raise WorkflowError(f"{folder} holds a search with other data or settings. Choose another --output_dir.")
    study.set_user_attr("identity", wanted)

    def drawn(number: int) -> tuple[int, dict[str, Any]]:
        # Each trial has its own seed and is stored only when done, so an interrupted search ends like a whole one.
        draft = optuna.create_study(
            direction="maximize", sampler=SAMPLERS[sampler](seed=config["seed"] * 10_007 + number)
        )
        draft.add_trials(study.trials)
        return number, draft.ask(distributions).params

    # Random trials are independent, so a cluster takes them all at once. Otherwise it takes one trial's folds.
    waiting, at_once = range(len(study.trials), trials), sampler == "random" and config["scheduler"]
    shared = config.replacing(**{"scheduler": None} if at_once else {})
    for numbers in [waiting] if at_once else ([number] for number in progress(waiting, "Searching")):
        batch = [drawn(number) for number in numbers]
        for (_, settings), score in zip(batch, spread(_try, shared, batch, "Searching", at_once or None), strict=True):
            study.add_trial(optuna.trial.create_trial(params=settings, distributions=distributions, value=score))

    metric = main_metric(splits.cohort.task.outcomes[0])
    write_csv(
        pd.DataFrame([{"trial": t.number, metric: t.value, **t.params} for t in study.trials]), folder / "trials.csv"
    )
    best = study.best_params | {"test_share": config["test_share"], "tuned_on": splits.fingerprint}
    (folder / "best.yaml").write_text(yaml.safe_dump(best, sort_keys=False), encoding="utf-8")
    return (
        f"{'Simulated. ' * splits.cohort.simulated}The best of {len(study.trials)} trials has {study.best_params}. "
        f"Its {metric} of {study.best_value:.3f} is optimistic, because it was chosen for it.\n"
        f"For an honest figure on the test patients, run `amd-oct study` with the same flags, and add "
        f"{folder / 'best.yaml'} to --recipe."
    )


def _try(config: Config, trial: tuple[int, dict[str, Any]]) -> float:
    """The image model's score, or the primary model's where the settings reach the sidecar or there are no scans."""
    number, settings = trial
    config = config.overridden(settings).replacing(fit_prefix=f"trial{number}_")
    splits = config["splits"]
    searched = config["cases"].take(splits.development)
    config = config.replacing(cases=searched, scans=config["scans"], repeats=1)
    if share := config["validation_share"]:
        searched = replace(searched, table=searched.table.drop(columns=["split", "fold"], errors="ignore"))
    parts = replace(splits, cohort=searched, repeats=1, test_share=share, tuned_on=None)
    config = config.replacing(cases=searched, splits=parts)
    if config.has_network and not any(name.startswith(("fusion", "features")) for name in settings):
        # As in PRECISE, one fold's network is judged on the validation patients.
        fits = [(parts.fold(config["fold"]), parts.final)] if share else [(fold, fold) for fold in parts.outer]
        rows = identify(pd.concat(fit_one(config, f"fold{on.fold}", on, scored) for on, scored in fits), searched)
    else:
        fitted = fit_models(config)
        rows = fitted.validation.predictions.query("model == @fitted.primary")
    return _main_score(rows[rows["split"] == ("test" if share else "cv")], searched)


def _main_score(rows: pd.DataFrame, cases: Cohort) -> float:
    outcome = cases.task.outcomes[0]
    metrics = Scorer(rows, [outcome], resamples=0).metrics()
    return float(metrics.loc[metrics["metric"] == main_metric(outcome), "value"].iloc[0])


def _read(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_text(encoding="utf-8"))
    except yaml.YAMLError as error:
        raise WorkflowError(f"{file} is not well-formed YAML: {error}") from error


def _distributions(space: Any) -> dict[str, BaseDistribution]:
    if not isinstance(space, dict) or not space:
        raise WorkflowError(
            "A search space maps each setting to a list of choices, or to {low: .., high: .., log: ..}."
        )
    if fixed := DESIGN & set(space):
        raise WorkflowError(f"`{min(fixed)}` decides who is studied and tested, so it cannot be searched.")
    return {name: _distribution(name, values) for name, values in space.items()}


def _distribution(name: str, values: Any) -> BaseDistribution:
    try:
        if isinstance(values, list):
            return CategoricalDistribution([str(v) if isinstance(v, list) else typed(name, v) for v in values])
        bounds = {key: typed(key, value) for key, value in values.items()}
        whole = isinstance(bounds["low"], int) and isinstance(bounds["high"], int)
        return (IntDistribution if whole else FloatDistribution)(**bounds)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise WorkflowError(
            f"The search space for `{name}` is a list of choices, or like {{low: 1.0e-6, high: 1.0e-3, log: true}}."
        ) from error
