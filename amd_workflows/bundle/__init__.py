"""Effective configs, and trained bundles on disk."""

from amd_workflows.bundle.config import Config, prepare
from amd_workflows.bundle.locate import find_bundle, find_model
from amd_workflows.bundle.save import save_bundle
from amd_workflows.bundle.source import Source, load_source
from amd_workflows.bundle.weights import Weights, load_segmenter, segmenter_file, with_weights

__all__ = [
    "Config",
    "Source",
    "Weights",
    "find_bundle",
    "find_model",
    "load_segmenter",
    "load_source",
    "prepare",
    "save_bundle",
    "segmenter_file",
    "with_weights",
]
