"""Small tables made in memory."""

import numpy as np
import pandas as pd

from tabular import Boosting, ElasticNet, Forest, Fusion, Sheet, Sidecar, define_task, read_cohort


def sheet_of(table, **options):
    cells = table.astype(object).where(table.notna(), "").astype(str)
    return Sheet("made_up.csv", rows=[list(table), *cells.to_numpy().tolist()], **options)


def clinic(patients=60, eyes=1, seed=0):
    """`y` and `event` depend on `x` and on `hidden`."""
    rng, rows = np.random.default_rng(seed), patients * eyes
    x, hidden = rng.normal(size=(2, rows)).round(4)
    y = (x + hidden + rng.normal(size=rows)).round(4)
    return pd.DataFrame(
        {
            "patient": np.repeat([f"P{number:03d}" for number in range(patients)], eyes),
            "eye": ["OD", "OS"][:eyes] * patients,
            "sex": np.repeat(rng.choice(["F", "M"], patients), eyes),
            "x": x,
            "hidden": hidden,
            "y": y,
            "event": (y > 0.5).astype(int),
        }
    )


def cohort_of(table, target="y", features="x,sex"):
    sheet = sheet_of(table)
    task = define_task(
        sheet, target=target, kind="regression" if target == "y" else "classification", features=features
    )
    return read_cohort(sheet, task).settle()


def quick_sidecar(**settings):
    families = {"linear": ElasticNet(), "forest": Forest(trees=20), "xgboost": Boosting(max_rounds=30)}
    return Sidecar(Fusion(families, **settings))
