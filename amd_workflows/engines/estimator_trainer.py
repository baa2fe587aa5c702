"""A trainer for the bundles that have no network."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.engines import Trainer


class EstimatorTrainer(Trainer):
    """One step for each item of `dataset`, which `inferer` fits and predicts. They gather in `results`."""

    def __init__(
        self, *, dataset: Sequence, inferer: Callable, train_handlers: Sequence | None = None, **settings: Any
    ) -> None:
        super().__init__(
            data_loader=dataset, epoch_length=len(dataset), handlers=train_handlers, decollate=False, **settings
        )
        self.inferer, self.results = inferer, list[Any]()

    def _iteration(self, engine: Trainer, item: Any) -> dict[str, torch.Tensor]:
        self.results.append(self.inferer(item))
        return {}
