"""Joins a cohort to its scans: checks, the cache and datasets."""

from amd_workflows.data.checks import check_scans, usable_cases
from amd_workflows.data.dataset import CaseDataset, pad_collate
from amd_workflows.data.features import FeatureStore
from amd_workflows.data.new_cases import new_cases, open_cases
from amd_workflows.data.run_folder import RunFolder
from amd_workflows.data.scan_store import ScanStore

__all__ = [
    "CaseDataset",
    "FeatureStore",
    "RunFolder",
    "ScanStore",
    "check_scans",
    "new_cases",
    "open_cases",
    "pad_collate",
    "usable_cases",
]
