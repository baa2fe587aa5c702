"""Training and validation, from a cohort to a trained bundle."""

from amd_workflows.study.runs import require_scans, run_fusion, run_study, save_training

__all__ = ["require_scans", "run_fusion", "run_study", "save_training"]
