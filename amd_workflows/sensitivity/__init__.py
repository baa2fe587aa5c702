"""The workflows of `inferred_sensitivity`: from exams and scans to points, a study, and dense maps."""

from amd_workflows.sensitivity.exams import read_exams
from amd_workflows.sensitivity.maps import dense_map
from amd_workflows.sensitivity.runs import run_study, save_predictions, save_study, validate_test

__all__ = ["dense_map", "read_exams", "run_study", "save_predictions", "save_study", "validate_test"]
