"""Training and validation, from a cohort to a trained bundle."""

from amd_workflows.study.runs import require_scans, run_fusion, run_study, save_estimator, save_training
from amd_workflows.study.search import run_search

__all__ = ["require_scans", "run_fusion", "run_search", "run_study", "save_estimator", "save_training"]
