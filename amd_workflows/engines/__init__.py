"""MONAI's ignite engines, as the bundles use them."""

from amd_workflows.engines.evaluator import Evaluator
from amd_workflows.engines.start import start_network
from amd_workflows.engines.trainer import Trainer

__all__ = ["Evaluator", "Trainer", "start_network"]
