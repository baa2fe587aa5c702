"""Before a study: building a cohort from a visit log, checking one, and converting scans."""

from amd_workflows.intake.check import check_cohort
from amd_workflows.intake.convert import convert_scan
from amd_workflows.intake.registry import build_cohort

__all__ = ["build_cohort", "check_cohort", "convert_scan"]
