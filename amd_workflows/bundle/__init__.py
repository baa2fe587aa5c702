"""Effective configs, and trained bundles on disk."""

from amd_workflows.bundle.config import Config, prepare
from amd_workflows.bundle.locate import find_bundle, find_model
from amd_workflows.bundle.save import Weights, save_bundle

__all__ = ["Config", "Weights", "find_bundle", "find_model", "prepare", "save_bundle"]
