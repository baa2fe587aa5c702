import pandas as pd
import pytest
from scipy.special import expit

from tabular import Scorer, Splits, TableError, load_sidecar, save_sidecar, validate
from tabular.predictions import prediction_rows
from tabular.validation import align_scores

from made_up import clinic, cohort_of, quick_sidecar


def image_scores(table, cohort, partitions):
    hidden = table["hidden"].set_axis(cohort.table.index)
    score = expit(hidden) if cohort.task.binary[0] else hidden
    return pd.concat(
        [prediction_rows(cohort, p, cohort.task.targets[0], "image", score[p.held_out]) for p in partitions]
    )


@pytest.fixture(scope="module", params=["y", "event"])
def study(request):
    cohort = cohort_of(table := clinic(150), request.param)
    splits = Splits(cohort, repeats=1, folds=3)
    scores = image_scores(table, cohort, splits.outer)
    return cohort, splits, scores, validate(quick_sidecar(), cohort, [*splits.outer, splits.final], scores)


def test_the_stack_uses_the_scores_and_is_marked_without_inner_folds(study):
    cohort, _, _, result = study
    assert Scorer(result.predictions, cohort.task.outcomes).compare([("stack_linear", "linear")])["ci_low"].item() > 0
    notes = result.predictions.groupby("model")["note"].first()
    assert set(notes.index[notes == "optimistic"]) == {"stack_linear", "stack_forest", "stack_xgboost"}
    wide = result.predictions.pivot(columns="model", values="prediction")
    assert wide["average_forest"].to_numpy() == pytest.approx(((wide["forest"] + wide["image"]) / 2).to_numpy())


def test_a_stored_sidecar_predicts_the_same_and_names_no_patient(study, tmp_path):
    cohort, splits, scores, result = study
    save_sidecar(result.sidecar, path := tmp_path / "sidecar.json")
    before, after = (
        sidecar.predict(cohort, splits.outer[0], scores) for sidecar in (result.sidecar, load_sidecar(path))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)
    assert not any(patient in path.read_text() for patient in cohort.patients)


def test_scores_that_split_a_patient_are_refused():
    cohort = cohort_of(table := clinic(30, eyes=2))
    scores = image_scores(table, cohort, Splits(cohort, repeats=1).outer)
    with pytest.raises(TableError, match="both inside and outside"):
        align_scores(cohort, scores.assign(fold=scores.index % 2))
