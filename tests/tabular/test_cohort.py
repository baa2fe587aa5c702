import numpy as np
import pandas as pd
import pytest

from tabular import Fall, TableError, define_task, read_cohort

from made_up import clinic, cohort_of, sheet_of


def test_every_row_is_kept_or_accounted_for():
    table = clinic(12).astype({"x": object})
    table.loc[0, "y"], table.loc[1, "x"], table.loc[3, "patient"] = np.nan, "tall", "P002"
    sheet = sheet_of(table)
    listed = read_cohort(sheet, define_task(sheet, target="y", kind="regression", features="x"))
    with pytest.raises(TableError, match=r"(?s)2 problems.*row 3, column x.*row 5: repeats"):
        listed.settle()
    cohort = listed.settle(skip_invalid=True)
    assert sorted([*cohort.table.index, *cohort.excluded.index]) == list(range(2, 14))
    assert cohort.excluded["reason"].str[:11].to_dict() == {2: "no outcome ", 3: "x: expected", 5: "row: repeat"}


@pytest.mark.parametrize("name", ["bcva_followup", "cst_month_9", "VA final", "y", "copy", "patient"])
def test_a_feature_that_leaks_the_outcome_is_refused(name):
    table = clinic().assign(bcva_followup=50, cst_month_9=300, copy=lambda rows: 2 * rows["y"], **{"VA final": 1})
    with pytest.raises(TableError, match="cannot be a feature"):
        cohort_of(table, features=name)


def test_a_fall_of_exactly_the_cut_off_is_a_response():
    sheet = sheet_of(pd.DataFrame({"patient": list("abcd"), "cst": 400, "cst_followup": [260, 261, 100, None]}))
    fall = Fall(name="response", baseline="cst", followup="cst_followup", at_least=0.35)
    np.testing.assert_array_equal(fall.read(sheet), [1, 0, 1, np.nan])


def test_labels_become_one_target_per_class():
    table = clinic(6).assign(grade=["Dry", "wet", "none", "dry", "Dry", None], event=["yes", "N"] * 3)
    cohort = cohort_of(table, target="grade,event")
    assert cohort.task.targets == ["grade=Dry", "grade=none", "grade=wet", "event"]
    np.testing.assert_array_equal(cohort.labels.iloc[3:], [[1, 0, 0, 0], [1, 0, 0, 1], [np.nan] * 3 + [0]])


def test_ids_that_differ_in_case_are_a_problem():
    with pytest.raises(TableError, match="only in case"):
        cohort_of(clinic(4, eyes=2).replace({"patient": {"P001": "p000"}}))
