"""A study of sensitivity, and a trained model's predictions, written as runs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from amd_workflows.bundle import Config, save_bundle
from amd_workflows.errors import WorkflowError
from amd_workflows.report import describe_cohort, headline, write_report, write_scores
from amd_workflows.sensitivity.exams import Exams
from amd_workflows.sensitivity.maps import dense_map, predicted
from amd_workflows.study.record import steps_of
from amd_workflows.study.steps import resumable, run_steps
from tabular import Outcome
from tabular.perimetry import SensitivityModel
from tabular.perimetry.exams import NOT_SEEN
from tabular.perimetry.validation import PRIMARY, Validated, random_halves
from tabular.predictions import SIMULATED, add_note, identify
from tabular.stats.mixed import compare_errors
from tabular.tables.files import write_csv

PAIRS = [
    (PRIMARY, "constant"),
    *((model, other) for model in ("scenario2_a", "personalised") for other in (PRIMARY, "patient_mean")),
    ("personalised", "scenario2_a"),
]
MAPPED_IN_A_STUDY = 2


def validate_test(config: Config, _: str, test: str) -> Validated:
    exams = config["exams"]
    return config["scenarios"].validate(exams.points[exams.points["test_type"] == test], exams.features)


def run_study(config: Config) -> Path:
    exams = config["exams"]
    with resumable(config, pd.util.hash_pandas_object(exams.points.astype(str)).to_numpy()) as checkpoints:
        shared = config.replacing(exams=exams, checkpoints=checkpoints)
        return save_study(
            config, list(run_steps(shared, validate_test, {t: t for t in exams.tests}, "Growing forests"))
        )


def _rows(
    points: pd.DataFrame, test: str, name: str, split: str, model: SensitivityModel, **columns: Any
) -> pd.DataFrame:
    """One model's part of the prediction table."""
    truth, fold = points["sensitivity"].to_numpy(), np.asarray(points.get("fold", 0))
    seen = np.select([truth > NOT_SEEN, truth <= NOT_SEEN], ["yes", "no"], "")
    unlike = np.where(points.get("unlike", False), "unlike training; ", "")
    note = np.char.strip(np.char.add(unlike, model.standardiser.age_notes(points)), "; ")
    about = {"split": split, "repeat": 0, "fold": fold, "target": test, "model": name, "truth": truth}
    table = about | columns | {"point": points["point"].to_numpy(), "seen": seen, "note": note}
    return pd.DataFrame(table, points.index).dropna(subset=["prediction"])


def save_study(config: Config, results: Sequence[Validated]) -> Path:
    exams, folder, scenarios = config["exams"], config["run_folder"], config["scenarios"]
    if not results:
        raise WorkflowError(f"{exams.cases.source} has no patient with a measured point.")
    by_test, rows, tables = dict(zip(exams.tests, results, strict=True)), [], dict[str, list]()
    models = {test: result.model for test, result in by_test.items()}
    for test, result in by_test.items():
        points, cv = result.points, partial(_rows, split="cv", model=result.model)
        rows += [
            _rows(points, test, name, "cv", result.model, **columns) for name, columns in result.predictions.items()
        ]
        twice = points.dropna(subset=["first", "retest"])
        rows.append(cv(twice.assign(sensitivity=twice["first"]), test, "retest", prediction=twice["retest"].to_numpy()))
        errors = {
            name: abs(found["prediction"] - points["sensitivity"].to_numpy())
            for name, found in result.predictions.items()
        }
        overall, contrasts = compare_errors(pd.DataFrame(errors))
        parts = {
            "importance": result.importance,
            "contributions": result.contributions,
            "contrasts": contrasts.assign(**overall),
        }
        for name, table in parts.items():
            tables.setdefault(name, []).append(table.assign(target=test))

    steps = steps_of(config["preprocessing"]) if exams.eyes else []
    design = {name: getattr(scenarios.first, name) for name in ("trees", "refit", "min_leaf")} | {
        "norm_age": scenarios.age
    }
    with folder.writing() as staging:
        metrics = _write(
            staging, config, models, rows, {"design": design, "preprocessing": steps, "simulated_model": False}
        )
        write_csv(
            pd.concat(rows)
            .query("model == @PRIMARY")[["split", "repeat", "fold"]]
            .join(exams.cases.keys)
            .drop_duplicates(),
            staging / "splits.csv",
        )
        for name, parts_of_tests in tables.items():
            write_csv(pd.concat(parts_of_tests), staging / "sensitivity" / f"{name}.csv")
        for row in exams.eyes[:MAPPED_IN_A_STUDY]:
            _write_map(staging, row, dense_map(config, exams, models, row, personal=False))
        patients = exams.cases.take(exams.cases.table.index[~exams.cases.table["control"]])
        about = describe_cohort(patients) | {
            "outcomes": [{"name": o.name, "label": o.label, "unit": o.unit} for o in _outcomes(models)],
            "features": list(dict.fromkeys(name for model in models.values() for name in model.standardiser.features)),
            "preprocessing": steps,
            "primary_model": PRIMARY,
            "performance": headline(metrics, PRIMARY),
            "trained_on_simulated_data": patients.simulated,
        }
        sidecar = {"models": models, "simulated": patients.simulated}
        save_bundle(staging / "bundle", config, about, sidecar=sidecar, uses_scans=bool(exams.eyes))
        write_report(staging)
    return folder.path / "report.html"


def save_predictions(config: Config) -> Path:
    """At each exam's points, or on the standard grid without one. Each half of an exam personalises the other."""
    exams, folder, sidecar, rows = config["exams"], config["run_folder"], config["sidecar"], []
    for test, model in sidecar["models"].items():
        if (points := exams.points[exams.points["test_type"].fillna(test) == test]).empty:
            continue
        points, external = predicted(model, points), partial(_rows, split="external", model=model)
        bounds = ["prediction", "lower", "upper"]
        rows.append(external(points, test, "constant", prediction=points["constant"].to_numpy()))
        rows.append(external(points, test, PRIMARY, **{name: points[name].to_numpy() for name in bounds}))
        measured = points.dropna(subset=["prediction", "sensitivity"])
        for _, exam in measured.assign(half=random_halves(measured, config["seed"])).groupby(level=0):
            for side in exam["half"].unique():
                new = model.personalise(exam[exam["half"] != side], exam[exam["half"] == side])
                rows.append(external(new, test, "personalised", **{name: new[name].to_numpy() for name in bounds}))
    if not any(map(len, rows)):
        raise WorkflowError(
            f"No point of {exams.cases.source} can be predicted. The model is for {', '.join(sidecar['models'])} "
            "tests, within its controls' grid."
        )
    with folder.writing() as staging:
        _write(staging, config, sidecar["models"], rows, {"external": True, "simulated_model": sidecar["simulated"]})
        if exams.eyes:
            config["evaluator"].each(int, partial(_write_map, staging))
        write_report(staging)
    return folder.path / "report.html"


def _outcomes(models: dict[str, SensitivityModel]) -> list[Outcome]:
    return [Outcome(name=test, kind="number") for test in models]


def _write_map(run: Path, row: int, table: pd.DataFrame) -> None:
    write_csv(table.round(2), run / "sensitivity" / f"map_row_{row}.csv")


def _write(
    run: Path, config: Config, models: dict[str, SensitivityModel], rows: list[pd.DataFrame], facts: dict
) -> pd.DataFrame:
    exams: Exams = config["exams"]
    cases, points = exams.cases, exams.points
    predictions = identify(pd.concat(rows), cases)
    predictions = add_note(predictions, SIMULATED) if facts["simulated_model"] else predictions
    scored = predictions[predictions["model"] == PRIMARY]
    unused = cases.table.index[~cases.table["control"]].difference(scored.index)
    cases = cases.without(pd.Series("no point has every feature and a norm", unused))
    of_patients = points[~points["control"]]
    facts = facts | {
        "bundle": config.name,
        "primary": PRIMARY,
        **{name: config[name] for name in ("resamples", "seed")},
        "coverage": next(iter(models.values())).coverage,
        "points": {
            "given": int(np.where(of_patients["test_type"].isna(), len(models), 1).sum()),
            "predicted": len(scored),
            "controls": points.loc[points["control"], "patient"].nunique(),
            "unregistered": of_patients.index[
                of_patients.get("registered", pd.Series(True, of_patients.index)).eq(False)
            ].nunique(),
            "features": {test: model.standardiser.features for test, model in models.items()},
            "normed": [test for test, model in models.items() if model.standardiser.norms],
        },
    }
    (folder := run / "sensitivity").mkdir()
    shown = ["group", "age", "test_type", "point", "x_deg", "y_deg", "sensitivity", *exams.features, "simulated"]
    ready = points.assign(group=np.where(points["control"], "control", "patient")).filter(shown)
    write_csv(cases.keys.join(ready, how="inner"), folder / "points.csv")
    for row, picture in exams.pictures.items():
        (folder / f"registration_row_{row}.jpg").write_bytes(picture)
    outcomes = [outcome for outcome in _outcomes(models) if outcome.name in set(scored["target"])]
    return write_scores(run, cases, predictions, outcomes, facts, PAIRS, by="mae")
