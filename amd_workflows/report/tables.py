"""The report's tables, as text."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from amd_workflows.report.run_files import Run
from amd_workflows.report.wording import METRICS, SPLITS, model_name, number, p_value, with_interval
from tabular.predictions import STRICT

SHOWN = {
    "number": ("r2", "mae", "rmse", "coverage", "calibration_slope"),
    "yes_no": ("auroc", "auprc", "precision", "recall", "specificity", "calibration_slope"),
    "category": ("auroc", "auprc", "accuracy"),
}
BY_SUBGROUP = {
    "number": ("r2", "mae", "bias", "coverage"),
    "yes_no": ("auroc", "recall", "specificity", "bias"),
    "category": ("auroc", "accuracy"),
}
MAX_CASES = 200


@dataclass
class Table:
    caption: str
    cells: pd.DataFrame
    highlighted: list[int] = field(default_factory=list)


def _grid(rows: pd.DataFrame, by: str, metrics: tuple[str, ...]) -> pd.DataFrame:
    """Estimates with intervals: a line for each value of `by`, and a column for each of the metrics present."""
    cells = {(row[by], row["metric"]): with_interval(row) for _, row in rows.iterrows()}
    present = [metric for metric in metrics if metric in set(rows["metric"])]
    index = rows[by].unique()
    return pd.DataFrame(
        [[cells.get((name, metric), "") for metric in present] for name in index], index, [METRICS[m] for m in present]
    )


def metric_tables(run: Run, outcome: dict[str, Any], split: str) -> list[Table]:
    rows = run.metrics[(run.metrics["split"] == split) & (run.metrics["subgroup"] == "all")]
    own = rows[rows["target"] == outcome["name"]]
    grid = _grid(own, "model", SHOWN[outcome["kind"]])
    optimistic = set(
        own.loc[own["note"].str.contains("optimistic") & ~own["metric"].str.endswith("optimistic"), "model"]
    )
    grid.insert(0, "Model", [model_name(model) + " (optimistic)" * (model in optimistic) for model in grid.index])
    caption = f"Results in {SPLITS[split]}, with 95% confidence intervals. The primary model was named in advance."
    tables = [Table(caption, grid, [n for n, model in enumerate(grid.index) if model == run.primary])]

    if len(leaky := own[own["metric"].str.endswith("_optimistic")]):
        grid = _grid(leaky, "model", tuple(leaky["metric"].unique()))
        grid.insert(0, "Model", list(map(model_name, grid.index)))
        tables.append(
            Table(
                "Optimistic: the threshold is read off the ROC curve that it is scored on, as the paper seems to do.",
                grid,
            )
        )
    if outcome["kind"] == "category":
        classes = rows[rows["target"].isin(outcome["targets"]) & (rows["model"] == run.primary)]
        grid = _grid(classes, "target", ("auroc", "auprc", "precision", "recall", "specificity"))
        grid.insert(0, "Class", [target.partition("=")[2] for target in grid.index])
        tables.append(Table("The primary model, each class against the rest.", grid))
    return tables


def subgroup_table(run: Run, outcome: dict[str, Any]) -> Table | None:
    table = run.metrics
    rows = table[
        (table["target"] == outcome["name"]) & (table["model"] == run.primary) & (table["split"] == run.splits[0])
    ]
    if rows["subgroup"].nunique() < 2:
        return None
    grid = _grid(rows, "subgroup", BY_SUBGROUP[outcome["kind"]])
    grid.insert(0, "Cases", rows.groupby("subgroup")["n"].first())
    grid.insert(0, "Subgroup", [_subgroup_name(name) for name in grid.index])
    caption = (
        "The primary model by subgroup, for groups of ten or more patients. "
        "R² and AUROC fall within a narrow group even where the errors do not grow."
    )
    return Table(caption, grid)


def univariate_table(run: Run, outcome: dict[str, Any]) -> Table | None:
    table = run.table("univariate")
    if (rows := table[table["target"] == outcome["name"]]).empty:
        return None
    titles = {"feature": "Feature", "without": "Outcome: no", "with": "Outcome: yes", "n": "Patients", "test": "Test"}
    cells = rows[list(titles)].rename(columns=titles)
    for name, title in (("p", "p"), ("p_adjusted", "Adjusted p")):
        cells[title] = rows[name].map(p_value)
    caption = "Median (quartiles) or n (%), with one row a patient. Adjusted by Benjamini and Hochberg's method."
    return Table(caption, cells)


def _subgroup_name(subgroup: str) -> str:
    column, _, value = subgroup.partition("=")
    return {"all": "All", "baseline_third": f"Baseline {value}"}.get(column, f"{column.capitalize()}: {value}")


def case_table(run: Run, outcome: dict[str, Any]) -> Table:
    """The primary model's prediction for each new case."""
    rows = run.predictions[
        run.predictions["target"].isin(outcome["targets"]) & (run.predictions["model"] == run.primary)
    ]
    if outcome["kind"] == "category":
        rows = rows[rows["decision"] == 1]
    total, rows = len(rows), rows.head(MAX_CASES)
    cells = rows[[name for name in ("patient", "eye", "visit") if (rows[name] != "").any()]].rename(
        columns=str.capitalize
    )
    if outcome["kind"] == "number":
        cells["Prediction"] = rows["prediction"].map(number)
        cells[f"{run.facts['coverage']:.0%} interval"] = [
            f"{number(low)} to {number(high)}" if pd.notna(low) else ""
            for low, high in zip(rows["lower"], rows["upper"], strict=True)
        ]
    else:
        classes = rows["target"].str.partition("=")[2]
        cells["Decision"] = classes if outcome["kind"] == "category" else rows["decision"].map({1: "Yes", 0: "No"})
        if f"{STRICT}decision" in rows and outcome["kind"] == "yes_no":
            cells["At the strict threshold"] = rows[f"{STRICT}decision"].map({1: "Yes", 0: "No"})
        cells["Probability"] = rows["prediction"].map(number)
    cells["Note"] = rows["note"]
    more = f" These are the first {MAX_CASES} of {total:,}." if total > MAX_CASES else ""
    return Table(
        f"Predictions of the primary model ({model_name(run.primary)}); predictions.csv has every model's.{more}", cells
    )
