import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabular import TableError
from tabular.tables.acuity import letters

from made_up import sheet_of


@pytest.mark.parametrize(
    ("cell", "expected"),
    {
        "20/20": 85,
        "20/40": 70,
        "6/12": 70,
        "20/40-2": 68,
        "20/200 +1": 36,
        "6/7.5": 80,
        "CF": 0,
        "hm": 0,
        "NPL": 0,
    }.items(),
)
def test_published_equivalents(cell, expected):
    assert letters(cell) == expected


@given(st.integers(1, 100), st.sampled_from(".,"))
def test_every_notation_gives_the_same_letters(score, mark):
    logmar = (85 - score) / 50
    assert letters(f"{logmar:.2f}".replace(".", mark), "logmar") == pytest.approx(score)
    assert letters(f"{10**-logmar:.5f}".replace(".", mark), "decimal") == score
    assert letters(f"20/{20 * 10**logmar:.2f}") == letters(f"6/{6 * 10**logmar:.3f}") == letters(str(score)) == score


@given(
    st.text(max_size=12) | st.text("0123456789/.,+- e", max_size=8), st.sampled_from(["letters", "logmar", "decimal"])
)
def test_any_cell_is_a_number_or_a_plain_error(cell, notation):
    try:
        assert math.isfinite(letters(cell, notation))
    except ValueError as error:
        assert "expected" in str(error) or "date" in str(error)


def test_small_numbers_need_their_notation():
    table = pd.DataFrame({"patient": list("abc"), "bcva": [0.5, 0.3, 1.0]})
    with pytest.raises(TableError, match="--acuity"):
        sheet_of(table).read("bcva")
    assert sheet_of(table, acuity="logmar").read("bcva").tolist() == [60, 70, 35]
    assert sheet_of(table.rename(columns={"bcva": "BCVA (decimal)"})).read("bcva").tolist() == [70, 59, 85]


@pytest.mark.parametrize("cell", ["2024-06-12", "12-Jun", "Jun-60"])
def test_a_fraction_that_excel_made_a_date_is_named(cell):
    with pytest.raises(ValueError, match="Excel"):
        letters(cell)
