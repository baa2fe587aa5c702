"""The segmenter's own workflows: segmenting scans, and training on simulated eyes or a site's outlines."""

from amd_workflows.segment.scans import listed_scans, segment_scans
from amd_workflows.segment.training import evaluate_segmenter, save_segmenter, site_batches

__all__ = ["evaluate_segmenter", "listed_scans", "save_segmenter", "segment_scans", "site_batches"]
