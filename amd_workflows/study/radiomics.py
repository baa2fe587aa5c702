"""What a radiomics study adds: a permutation test, the features' ranking and maps, and their drift between visits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from amd_transforms import LESIONS
from amd_transforms.texture import FEATURES, feature_maps
from amd_workflows.bundle import Config
from amd_workflows.data import ScanStore, usable_cases
from tabular import Cohort, Recurrence, read_cohort
from tabular.models.measure_model import as_table
from tabular.response import SPELLINGS, response_classes, visit_numbers
from tabular.stats.drift import drift, rank_features
from tabular.stats.permutation import permutation_test
from tabular.tables.files import write_csv

MAPPED_VISITS, MARGIN = 3, 40


def write_radiomics(run: Path, config: Config) -> None:
    (folder := run / "radiomics").mkdir()
    cases, outcome = config["cases"], config["task"].outcomes[0]
    if outcome.kind == "yes_no" and config["permutations"]:
        known = cases.take(cases.labels.iloc[:, 0].dropna().index)
        data = _texture(known).to_numpy(), known.labels.iloc[:, 0].to_numpy(), known.patients
        settings = {name: config[name] for name in ("folds", "permutations", "seed")}
        test = permutation_test(config["classifier"], *data, **settings)
        (folder / "permutation.json").write_text(json.dumps(test), encoding="utf-8")
    if isinstance(outcome.derived, Recurrence):
        _compare_classes(folder, config)


def _texture(cases: Cohort) -> pd.DataFrame:
    return as_table(cases.measures.loc[cases.table.index, "radiomics"]).set_axis(cases.table.index)


def _compare_classes(folder: Path, config: Config) -> None:
    """Over all classes and visits. A later scan may have no PED left, so one that fails is listed and stops nothing."""
    sheet, scans = config["sheet"], config.replacing()["scans"]
    classes, listed = response_classes(sheet), read_cohort(sheet, config["task"], need_outcome=False)
    cases = usable_cases(
        listed.without(pd.Series("no response", classes.index[classes.isna()])), scans, skip_invalid=True, quiet=True
    )
    about, features = cases.keys.assign(response=classes, visit=visit_numbers(sheet)), _texture(cases)
    tables = {
        "features": about.join(features),
        "excluded": cases.exclusions,
        "ranking": (ranking := rank_features(about, features)),
        "drift": drift(about, features, config["resamples"], config["seed"]),
    }
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    if len(ranking):
        _write_maps(folder / "maps.npz", about, scans, ranking["feature"].iloc[0], config["window"])


def _write_maps(file: Path, about: pd.DataFrame, scans: ScanStore, best: str, window: int) -> None:
    """The best feature, in the first eye of each class."""
    ((label, name),) = [
        (n, name) for n, region in enumerate(LESIONS, 1) for name in FEATURES if best == f"{region}_{name}"
    ]
    arrays = {}
    for response in [name for name in SPELLINGS if name in set(about["response"])]:
        eyes = about[about["response"] == response].groupby(["patient", "eye"], sort=False)
        for row, visit in next(iter(eyes))[1]["visit"].sort_values().head(MAPPED_VISITS).items():
            bscan, labels = scans.volume(row)[:, 0].astype(np.float32)
            heat = feature_maps(np.rint(255 * bscan).astype(np.uint8), labels == label, [name], window)[name]
            rows = np.flatnonzero(labels.any(axis=1))
            arrays[f"{response}, visit {visit + 1:g}"] = np.stack([bscan, heat])[
                :, max(rows[0] - 3 * MARGIN, 0) : rows[-1] + MARGIN
            ]
    np.savez_compressed(file, allow_pickle=False, **arrays)
