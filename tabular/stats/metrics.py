"""Metrics with patient-bootstrap intervals, and paired comparisons of two models."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tabular.models.thresholds import best_threshold
from tabular.predictions import OPTIMISTIC, SIMULATED, STRICT, SUBGROUPS, weights_of
from tabular.stats.bootstrap import Bootstrap, mean_of_defined, summarise
from tabular.stats.calibration import logistic_slope
from tabular.stats.delong import delong_p
from tabular.stats.ranking import ranking_scores
from tabular.task import Outcome

COLUMNS = ("target", "model", "split", "subgroup", "metric", "value", "ci_low", "ci_high", "n", "note")
COMPARISON_COLUMNS = (
    "target",
    "model",
    "reference",
    "split",
    "metric",
    "difference",
    "ci_low",
    "ci_high",
    "p",
    "p_delong",
    "n",
    "note",
)
MIN_SUBGROUP = 10  # patients
Draws = dict[str, np.ndarray]


def main_metric(outcome: Outcome) -> str:
    return "r2" if outcome.kind == "number" else "auroc"


class Scorer:
    """Scores a prediction table. All models of a split share their resamples, so that differences are paired.

    AUROC and AUPRC are computed within each fold and averaged, because each fold's model has its own scale. The
    other metrics pool all folds and repeats.
    """

    def __init__(
        self, predictions: pd.DataFrame, outcomes: Sequence[Outcome], resamples: int = 1000, seed: int = 0
    ) -> None:
        self.table = predictions[predictions["truth"].notna() & (predictions["split"] != "inner")]
        self.outcomes = outcomes
        self.bootstraps = {
            split: Bootstrap(rows["patient"], resamples, seed)
            for split, rows in self.table.groupby("split", sort=False)
        }

    def metrics(self, *, own_threshold: bool = False) -> pd.DataFrame:
        """With `own_threshold`, add the optimistic figures from a threshold that is read off the scored ROC curve."""
        records = []
        for subgroup, table in self._subgroups():
            for outcome in self.outcomes:
                of_outcome = table[table["target"].isin(outcome.targets)]
                for (split, model), rows in of_outcome.groupby(["split", "model"], sort=False):
                    detailed = subgroup == "all" and model != "constant"
                    by_target = self._draws(outcome, rows, detailed)
                    if own_threshold and detailed and outcome.kind == "yes_no":
                        by_target[outcome.name] |= self._at_own_threshold(rows)
                    size, notes = _cases(rows), _notes(rows)
                    records += [
                        (target, model, split, subgroup, metric, *summarise(draws), size, _joined(notes, metric))
                        for target, by_metric in by_target.items()
                        for metric, draws in by_metric.items()
                        if np.isfinite(draws[0])
                    ]
        return pd.DataFrame(records, columns=COLUMNS)

    def compare(self, pairs: Sequence[tuple[str, str]], by: str | None = None) -> pd.DataFrame:
        """For each (model, reference) pair in the table, the difference in R², AUROC or `by`, and its p-value."""
        records = []
        for outcome in self.outcomes:
            for split, table in self.table[self.table["target"].isin(outcome.targets)].groupby("split", sort=False):
                for pair in pairs:
                    sides, metric = [table[table["model"] == model] for model in pair], by or main_metric(outcome)
                    if not all(len(rows) for rows in sides):
                        continue
                    gain = np.subtract(*(self._draws(outcome, rows, False)[outcome.name][metric] for rows in sides))
                    if np.isfinite(gain[0]):
                        size, note = _cases(sides[0]), _joined(_notes(pd.concat(sides)))
                        tests = _p_value(gain), delong_p(*sides) if outcome.kind == "yes_no" else np.nan
                        records.append((outcome.name, *pair, split, metric, *summarise(gain), *tests, size, note))
        return pd.DataFrame(records, columns=COMPARISON_COLUMNS)

    def _subgroups(self) -> Iterator[tuple[str, pd.DataFrame]]:
        yield "all", self.table
        for column in [name for name in SUBGROUPS if name in self.table]:
            if (values := self.table[column].mask(self.table[column] == "")).nunique() < 2:
                continue
            for value, rows in self.table.groupby(values.to_numpy()):
                enough = rows.groupby("split")["patient"].transform("nunique").to_numpy() >= MIN_SUBGROUP
                enough |= column == "seen"  # it splits points, not patients
                yield f"{column}={value}", rows[enough]

    def _draws(self, outcome: Outcome, rows: pd.DataFrame, detailed: bool) -> dict[str, Draws]:
        bootstrap = self.bootstraps[rows["split"].iloc[0]]
        with np.errstate(invalid="ignore", divide="ignore"):
            if outcome.kind == "number":
                return {outcome.name: _regression(rows, bootstrap, detailed)}
            by_target = {
                target: _binary(rows[rows["target"] == target], bootstrap, detailed) for target in outcome.targets
            }
            if outcome.kind == "yes_no":
                return by_target
            overall = {
                name: mean_of_defined([draws[name] for draws in by_target.values()]) for name in ("auroc", "auprc")
            }
            if "decision" in rows:
                truth, decision = rows["truth"].to_numpy(), rows["decision"].to_numpy()
                overall["accuracy"] = np.divide(*bootstrap.sums(rows, truth * decision, truth))
            return {outcome.name: overall} | by_target

    def _at_own_threshold(self, rows: pd.DataFrame) -> Draws:
        truth, risk = rows["truth"].to_numpy(), rows["prediction"].to_numpy()
        decided = rows.assign(decision=1.0 * (risk >= best_threshold(truth, risk)))
        with np.errstate(invalid="ignore", divide="ignore"):
            draws = _decisions(decided, self.bootstraps[rows["split"].iloc[0]])
        return {f"{name}_{OPTIMISTIC}": draws[name] for name in ("accuracy", "precision", "recall")}


def _regression(rows: pd.DataFrame, bootstrap: Bootstrap, detailed: bool) -> Draws:
    y, p = (rows[name].to_numpy() - rows["truth"].mean() for name in ("truth", "prediction"))
    count = bootstrap.sums(rows, np.ones(len(y)))

    def means(*columns: np.ndarray) -> np.ndarray:
        return bootstrap.sums(rows, *columns) / count

    squared, absolute, mean_y, mean_p, yy, pp, py = means((p - y) ** 2, np.abs(p - y), y, p, y * y, p * p, p * y)
    variance = np.where(yy - mean_y**2 > 1e-12, yy - mean_y**2, np.nan)
    draws = {"r2": 1 - squared / variance, "mae": absolute, "rmse": np.sqrt(squared), "bias": mean_p - mean_y}
    if detailed:
        draws["calibration_slope"] = (py - mean_p * mean_y) / (pp - mean_p**2)
    if "lower" in rows and rows["lower"].notna().all():
        covered = rows["truth"].between(rows["lower"], rows["upper"]).to_numpy(float)
        draws["coverage"], draws["interval_width"] = means(covered, (rows["upper"] - rows["lower"]).to_numpy())
    return draws


def _binary(rows: pd.DataFrame, bootstrap: Bootstrap, detailed: bool) -> Draws:
    index, truth, risk = bootstrap.index(rows["patient"]), rows["truth"].to_numpy(), rows["prediction"].to_numpy()
    folds, weights = rows.groupby(["repeat", "fold"]).indices.values(), weights_of(rows)
    auroc, auprc = mean_of_defined(
        [ranking_scores(truth[at], risk[at], weights[at], index[at], bootstrap.counts) for at in folds]
    )
    count, squared, excess = bootstrap.sums(rows, np.ones(len(risk)), (risk - truth) ** 2, risk - truth)
    draws = {"auroc": auroc, "auprc": auprc, "brier": squared / count, "bias": excess / count}
    if detailed:
        draws["calibration_slope"] = logistic_slope(truth, risk, bootstrap.counts[index] * weights[:, None])
    if "decision" in rows:
        draws |= _decisions(rows, bootstrap)
    if f"{STRICT}decision" in rows:
        strict = _decisions(rows.assign(decision=rows[f"{STRICT}decision"]), bootstrap)
        draws |= {STRICT + name: values for name, values in strict.items()}
    return draws


def _decisions(rows: pd.DataFrame, bootstrap: Bootstrap) -> Draws:
    y, called = rows["truth"].to_numpy(), rows["decision"].to_numpy()
    cells = y * called, (1 - y) * called, y * (1 - called), (1 - y) * (1 - called)
    hits, false_alarms, misses, cleared = bootstrap.sums(rows, *cells)
    return {
        "accuracy": (hits + cleared) / (hits + false_alarms + misses + cleared),
        "precision": hits / (hits + false_alarms),
        "recall": hits / (hits + misses),
        "specificity": cleared / (cleared + false_alarms),
        "npv": cleared / (cleared + misses),
    }


def _p_value(gain: np.ndarray) -> float:
    resampled = gain[1:][np.isfinite(gain[1:])]
    if not len(resampled):
        return np.nan
    return float(min(1, 2 * (1 + min((resampled <= 0).sum(), (resampled >= 0).sum())) / (len(resampled) + 1)))


def _cases(rows: pd.DataFrame) -> int:
    return len(rows) // (rows["repeat"].nunique() * rows["target"].nunique())


def _notes(rows: pd.DataFrame) -> set[str]:
    return {note for notes in rows["note"].unique() for note in notes.split("; ")} if "note" in rows else set()


def _joined(notes: set[str], metric: str = "") -> str:
    return "; ".join(note for note in (SIMULATED, OPTIMISTIC) if note in notes or metric.endswith(note))
