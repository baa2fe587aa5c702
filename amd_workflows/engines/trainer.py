"""MONAI's supervised trainer, extended to optimizers that need the loss as a function."""

from typing import Any

import torch
from ignite.engine import Events
from monai.engines import SupervisedTrainer
from monai.utils import CommonKeys

from amd_workflows.errors import WorkflowError


def prepare_batch(batch: dict[str, torch.Tensor], device: torch.device, non_blocking: bool = False) -> tuple:
    image, position, label = (
        batch[name].to(device, non_blocking=non_blocking) for name in ("image", "position", "label")
    )
    return image, label, (position,), {}


class Trainer(SupervisedTrainer):
    """With L-BFGS, which fits a head on all cached features at once, it stops as soon as the loss has settled."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(prepare_batch=prepare_batch, decollate=False, optim_set_to_none=True, **settings)
        self._last_loss = float("inf")
        self.add_event_handler(Events.ITERATION_COMPLETED, self._check_loss)

    def _iteration(self, engine: SupervisedTrainer, batchdata: dict[str, torch.Tensor]) -> dict:
        if not isinstance(self.optimizer, torch.optim.LBFGS):
            return super()._iteration(engine, batchdata)
        inputs, labels, arguments, _ = self.prepare_batch(batchdata, self.state.device, self.non_blocking)
        self.network.train()

        def loss_with_gradient() -> torch.Tensor:
            self.optimizer.zero_grad()
            loss = self.loss_function(self.inferer(inputs, self.network, *arguments), labels)
            loss.backward()
            return loss.detach()

        loss = self.optimizer.step(loss_with_gradient)
        if abs(self._last_loss - float(loss)) < 1e-6:
            self.terminate()
        self._last_loss = float(loss)
        return {CommonKeys.LOSS: loss}

    def _check_loss(self) -> None:
        if not self.state.output[CommonKeys.LOSS].isfinite():
            raise WorkflowError(f"Training diverged in epoch {self.state.epoch}. Lower --learning_rate.")
