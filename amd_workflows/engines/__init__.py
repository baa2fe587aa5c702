"""MONAI's ignite engines, as the bundles use them."""

from amd_workflows.engines.best_epoch import KeepBestEpoch
from amd_workflows.engines.estimator_trainer import EstimatorTrainer
from amd_workflows.engines.evaluator import Evaluator
from amd_workflows.engines.progress_bar import ShowProgress
from amd_workflows.engines.scan_evaluator import ScanEvaluator
from amd_workflows.engines.start import start_network
from amd_workflows.engines.trainer import Trainer

__all__ = [
    "EstimatorTrainer",
    "Evaluator",
    "KeepBestEpoch",
    "ScanEvaluator",
    "ShowProgress",
    "Trainer",
    "start_network",
]
