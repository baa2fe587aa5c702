"""Heads, which pool the features of a volume's B-scans into its predictions."""

from collections.abc import Sequence
from typing import Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from amd_networks.errors import NetworkError


def average(outputs: Tensor, weights: Tensor, binary: Tensor, dim: int) -> Tensor:
    """A weighted mean of outputs. Binary ones are logits, and are averaged as probabilities."""
    log_weights = weights.clamp_min(1e-30).log()
    yes, no = ((nn.functional.logsigmoid(side) + log_weights).logsumexp(dim) for side in (outputs, -outputs))
    return torch.where(binary, yes - no, (outputs * weights).sum(dim))


class MeanHead(nn.Module):
    """A linear model on the mean over B-scans.

    It takes features (batch, B-scan, feature) and positions (batch, B-scan) in mm, where NaN marks padding. It gives
    (batch, output): a logit for a binary output, else the outcome in its own unit. It starts at zero, so that after
    `start` it predicts the training mean.

    Args:
        binary: for each output, whether it is yes/no.
        pool: `predictions` averages each B-scan's own probability, as AVENUE does. For a number the two are the same.
    """

    binary: Tensor
    feature_mean: Tensor
    feature_scale: Tensor
    offset: Tensor
    scale: Tensor
    l2: Tensor

    def __init__(
        self,
        features: int,
        binary: Sequence[bool],
        *,
        dropout: float = 0.0,
        pool: Literal["features", "predictions"] = "features",
    ) -> None:
        super().__init__()
        if pool not in ("features", "predictions"):
            raise NetworkError(f"A head pools `features` or `predictions`, not {pool!r}.")
        self.pool, self.dropout, self.linear = pool, nn.Dropout(dropout), nn.Linear(features, len(binary))
        self.register_buffer("binary", torch.tensor(list(binary)), persistent=False)
        for name, size in (
            ("feature_mean", features),
            ("feature_scale", features),
            ("offset", len(binary)),
            ("scale", len(binary)),
        ):
            self.register_buffer(name, torch.ones(size) if name.endswith("scale") else torch.zeros(size))
        self.register_buffer("l2", torch.zeros(len(binary)), persistent=False)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def start(self, **values: ArrayLike) -> None:
        """Set any of `feature_mean` and `feature_scale`, and per output `offset`, `scale` and the `l2` penalty."""
        for name, value in values.items():
            self.get_buffer(name).copy_(torch.as_tensor(value))

    def penalty(self) -> Tensor:
        return (self.l2 * self.linear.weight.square().sum(dim=1)).sum() / 2

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.feature_mean) / self.feature_scale

    def outputs(self, features: Tensor) -> Tensor:
        return self.offset + self.scale * self.linear(self.dropout(self.standardise(features)))

    def weights(self, features: Tensor, position: Tensor) -> Tensor:
        """Each B-scan's share in the prediction, as (batch, B-scan, 1)."""
        present = position.isfinite().to(features.dtype)
        return (present / present.sum(dim=1, keepdim=True))[..., None]

    def forward(self, features: Tensor, position: Tensor | None = None) -> Tensor:
        weights = self.weights(features, torch.zeros_like(features[..., 0]) if position is None else position)
        if self.pool == "features":
            return self.outputs((weights.transpose(1, 2) @ features)[:, 0])
        return average(self.outputs(features), weights, self.binary, dim=1)
