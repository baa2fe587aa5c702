"""Who trains and who is held out. Every split is by patient."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabular.cohort import Cohort
from tabular.errors import TableError

LARGE_COHORT = 1000  # patients, above which one repeat is precise enough


def deal(patients: np.ndarray, outcomes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's patient's place in a deck that is sorted by outcome and shuffled within it.

    Dealing from this deck stratifies. Numbers count by their quartile, and the order of the rows does not matter.
    """
    ids, of_row = np.unique(patients.astype(str), return_inverse=True)
    means = pd.DataFrame(outcomes).groupby(of_row).mean()
    strata = [
        np.ceil(column if column.dropna().between(0, 1).all() else 4 * column.rank(pct=True)).fillna(-1)
        for _, column in means.items()
    ]
    return np.argsort(np.lexsort([rng.permutation(len(ids)), *reversed(strata)]))[of_row]


def assign_folds(patients: np.ndarray, outcomes: np.ndarray, folds: int, seed: int | list[int]) -> np.ndarray:
    """A fold for each row, from 0 to `folds` − 1."""
    return deal(patients, outcomes, np.random.default_rng(seed)) % folds


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows that train a model, and rows that it predicts. `split` is `cv`, `test`, or `inner` within a `cv` fold."""

    split: str
    repeat: int
    fold: int
    train: pd.Index
    held_out: pd.Index


@dataclass(frozen=True, eq=False)
class Splits:
    """Cross-validation over the development patients, and perhaps a test set. The table's own partition comes first.

    Args:
        repeats: None means three, or one for a large cohort.
        inner_folds: folds within each training set, whose held-out predictions train the stacker.
        test_share: the share of patients set aside before anything else.
    """

    cohort: Cohort
    folds: int = 5
    repeats: int | None = None
    inner_folds: int = 5
    test_share: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.folds, self.inner_folds) < 2 or (self.repeats or 1) < 1 or not 0 <= self.test_share < 1:
            raise TableError(
                "--folds and --inner_folds must be 2 or more, --repeats 1 or more, and --test_share below 1."
            )
        for name in {"split", "fold"} & set(self.cohort.table):
            self._check_column(name)
        self._check_size(self.development, max(self.folds, 2) if "fold" not in self.cohort.table else 2, "")
        for partition in self.outer:
            self._check_size(partition.train, 2, f" outside fold {partition.fold}")

    @cached_property
    def test(self) -> pd.Index:
        table = self.cohort.table
        if "split" in table:
            return table.index[table["split"] == "test"]
        place = deal(self.cohort.patients, self.cohort.labels.to_numpy(), np.random.default_rng([self.seed, 1]))
        return table.index[np.floor((place + 1) * self.test_share + 0.5) > np.floor(place * self.test_share + 0.5)]

    @cached_property
    def development(self) -> pd.Index:
        return self.cohort.table.index.drop(self.test)

    @cached_property
    def outer(self) -> list[Partition]:
        rows = self.cohort.take(self.development)
        if "fold" in rows.table:
            given = pd.to_numeric(rows.table["fold"], errors="coerce")
            whole = given.notna().all() and (given % 1 == 0).all()
            assignments = [given.to_numpy(int) if whole else pd.factorize(rows.table["fold"], sort=True)[0]]
        else:
            repeats = self.repeats or (1 if len(set(rows.patients)) > LARGE_COHORT else 3)
            assignments = [
                assign_folds(rows.patients, rows.labels.to_numpy(), self.folds, [self.seed, 2, repeat])
                for repeat in range(repeats)
            ]
        return [
            Partition("cv", repeat, int(fold), self.development[folds != fold], self.development[folds == fold])
            for repeat, folds in enumerate(assignments)
            for fold in np.unique(folds)
        ]

    @property
    def final(self) -> Partition:
        """All development patients, for the model that is saved and that predicts the test set."""
        return Partition("test", 0, 0, self.development, self.test)

    def inner(self, outer: Partition) -> Iterator[Partition]:
        rows = self.cohort.take(outer.train)
        folds = assign_folds(rows.patients, rows.labels.to_numpy(), self.inner_folds, [self.seed, 3, outer.repeat])
        for fold in np.unique(folds):
            yield Partition("inner", outer.repeat, outer.fold, outer.train[folds != fold], outer.train[folds == fold])

    def fold(self, number: int) -> Partition:
        """One fold of the first repeat."""
        first = {partition.fold: partition for partition in self.outer if partition.repeat == 0}
        if number not in first:
            raise TableError(f"--fold is {number!r}, but the folds are {', '.join(map(str, first))}.")
        return first[number]

    def _check_column(self, name: str) -> None:
        table = self.cohort.table.loc[self.development] if name == "fold" else self.cohort.table
        where = f"{self.cohort.source}, column {name}"
        if len(empty := table.index[table[name].isna()]):
            raise TableError(f"{where}: row {empty[0]} is empty. Fill in every row, or remove the column.")
        if (counts := table.groupby("patient")[name].nunique()).max() > 1:
            raise TableError(
                f"{where}: patient {counts.idxmax()} is on both sides of the partition. "
                "All of a patient's eyes and visits must stay together."
            )

    def _check_size(self, rows: pd.Index, folds: int, where: str) -> None:
        cohort = self.cohort.take(rows)
        for target, binary in zip(cohort.task.targets, cohort.task.binary, strict=True):
            labels, about = cohort.labels[target], f"{cohort.source}: `{target}`"
            if (count := len(set(cohort.patients[labels.notna()]))) < (needed := 2 * folds + 2 * (folds == 2)):
                raise TableError(
                    f"{about} is known for {count} training patients{where}, too few for the folds: "
                    f"at least {needed} are needed. Add patients, or lower --folds."
                )
            if labels.nunique() < 2:
                raise TableError(
                    f"{about} has only one {'class' if binary else 'value'}{where}, so there is nothing to predict."
                )
            for value, word in ((1, "yes"), (0, "no")) if binary else ():
                if (count := len(set(cohort.patients[labels == value]))) < folds:
                    raise TableError(
                        f"{about} is {word} for {count} training patients{where}, too few for the folds: at least "
                        f"{folds} are needed. Add patients, merge rare classes with --codes, or lower --folds."
                    )


def describe_partitions(cohort: Cohort, partitions: list[Partition]) -> pd.DataFrame:
    """Who was held out where."""
    keys = cohort.keys
    return pd.concat([keys.loc[p.held_out].assign(split=p.split, repeat=p.repeat, fold=p.fold) for p in partitions])
