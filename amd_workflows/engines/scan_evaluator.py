"""An evaluator for work on whole scans, which differ in size and so form no batches."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from monai.engines import Evaluator

from amd_transforms import ScanError


class ScanEvaluator(Evaluator):
    """Takes each row of `dataset` through `load`, `inferer` and `postprocessing`. A bad scan stops nothing."""

    def __init__(
        self,
        *,
        dataset: Sequence[int],
        inferer: Callable,
        postprocessing: Callable = lambda result: result,
        **settings: Any,
    ) -> None:
        super().__init__(val_data_loader=dataset, epoch_length=len(dataset), decollate=False, **settings)
        self.inferer, self.finish = inferer, postprocessing

    def each(
        self, load: Callable[[int], Any], save: Callable[[int, Any], Any]
    ) -> tuple[dict[int, Any], dict[int, str]]:
        """By row, what `save` returned, and what went wrong."""
        self.load, self.save = load, save
        self.results: dict[int, Any] = {}
        self.failures: dict[int, str] = {}
        self.run()
        return self.results, self.failures

    def _iteration(self, engine: Evaluator, row: Any) -> dict[str, torch.Tensor]:
        try:
            self.results[row] = self.save(row, self.finish(self.inferer(self.load(row))))
        except ScanError as error:
            self.failures[row] = str(error)
        return {}
