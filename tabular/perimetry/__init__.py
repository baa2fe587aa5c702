"""Sensitivity at single points of the retina: exams, norms, forests and their validation.

A table of points has a row for each point of each exam. It is indexed by the exam's cohort row, and has `patient`,
`eye`, `age`, `control`, `test_type`, `point`, `x_deg` and `y_deg` from the fovea, `sensitivity`, and the features.
"""

from tabular.perimetry.exams import TESTS, Exam, read_exam
from tabular.perimetry.model import SensitivityModel
from tabular.perimetry.point_forest import PointForest
from tabular.perimetry.validation import Scenarios

__all__ = ["TESTS", "Exam", "PointForest", "Scenarios", "SensitivityModel", "read_exam"]
