"""MONAI's supervised evaluator, keeping its predictions as rows of the prediction table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from ignite.engine import Events
from monai.engines import SupervisedEvaluator
from monai.utils import CommonKeys

from amd_workflows.engines.trainer import prepare_batch
from tabular import Cohort, Partition
from tabular.predictions import prediction_rows

IMAGE_MODEL = "image"


class Evaluator(SupervisedEvaluator):
    """`loss`, where given, is logged as `val_loss`. It is for watching only: no epoch is chosen by it."""

    def __init__(self, *, loss: Callable | None = None, **settings: Any) -> None:
        self._loss = loss
        self._batches: list[tuple[torch.Tensor, ...]] = []
        handlers = settings.pop("val_handlers", None) or []
        super().__init__(prepare_batch=prepare_batch, decollate=False, **settings)
        self.add_event_handler(Events.EPOCH_STARTED, lambda: self._batches.clear())
        self.add_event_handler(Events.ITERATION_COMPLETED, self._keep_batch)
        self.add_event_handler(Events.EPOCH_COMPLETED, self._log_loss)
        self._register_handlers(handlers)  # last, so that they see the loss

    def _keep_batch(self) -> None:
        output = self.state.output
        self._batches.append((self.state.batch["row"], output[CommonKeys.PRED], output[CommonKeys.LABEL]))

    def _log_loss(self) -> None:
        if self._loss:
            _, outputs, labels = map(torch.cat, zip(*self._batches, strict=True))
            self.state.metrics["val_loss"] = float(self._loss(outputs, labels))

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]  # as MONAI's own
        if self.state.epoch_length:
            super().run(global_epoch)

    def scores(self, cases: Cohort, partition: Partition) -> pd.DataFrame | None:
        """Run, and give the image model's `prediction_rows`. None where there is no scan to predict."""
        self.run()
        if not self._batches:
            return None
        rows, outputs, _ = (torch.cat(part).cpu() for part in zip(*self._batches, strict=True))
        values = np.where(cases.task.binary, outputs.double().sigmoid(), outputs.double())
        by_target = pd.DataFrame(values, rows.numpy(), cases.task.targets).loc[partition.held_out]
        return pd.concat(
            [
                prediction_rows(cases, partition, target, IMAGE_MODEL, column.to_numpy())
                for target, column in by_target.items()
            ]
        )
