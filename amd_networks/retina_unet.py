"""The segmenting network, and its loss."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from monai.networks.nets import UNet
from torch import Tensor, nn

from amd_networks.precision import resolve_precision

BOUNDARIES, LESIONS = 7, 3
HOPELESS = 30  # an A-scan's loss, about that of a boundary as many rows out


class RetinaUNet(UNet):
    """Maps B-scans (batch, 1, depth, width), with sides that are multiples of 32, to ten maps of logits.

    The first seven say whether a pixel lies below each boundary, and the last three whether it is in each lesion.
    Brightness and contrast are standardised per B-scan. A second input is the share of an A-scan's light that lies
    above each pixel, without which the vitreous and the dark beneath the sclera look alike.
    """

    def __init__(self, *, channels: Sequence[int] = (16, 32, 48, 64, 96, 128), precision: str = "auto") -> None:
        strides = [2] * (len(channels) - 1)
        super().__init__(2, 2, BOUNDARIES + LESIONS, channels, strides, num_res_units=2, act="relu", norm="batch")
        # MONAI's last block works at full size, and costs as much as all the rest. A pixel shuffle does its job.
        last = nn.Conv2d(2 * channels[0], 4 * (BOUNDARIES + LESIONS), 3, padding=1)
        cast(nn.Sequential, self.model)[-1] = nn.Sequential(last, nn.PixelShuffle(2))
        self.precision = precision
        self.to(memory_format=torch.channels_last)

    def active_precision(self) -> str:
        return resolve_precision(self.precision, next(self.parameters()).device)

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=(2, 3), keepdim=True)
        standard = centred / centred.square().mean(dim=(2, 3), keepdim=True).sqrt().clamp_min(1e-4)
        light = (nn.functional.avg_pool2d(standard, 4).relu().square() + 1e-3).cumsum(dim=2)
        passed = nn.functional.interpolate(2 * light / light[:, :, -1:] - 1, scale_factor=4, mode="bilinear")
        inputs = torch.cat([standard, passed], dim=1).contiguous(memory_format=torch.channels_last)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.active_precision() == "bfloat16"):
            return super().forward(inputs).float()


class _ColumnLogLoss(torch.autograd.Function):
    """Binary cross-entropy summed over depth. On a CPU, torch's own takes as long as the network's forward pass."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        bounded = logits.clamp(-15, 15)
        chance = bounded.sigmoid()
        context.error = chance - targets
        return bounded.addcmul_(bounded, targets, value=-1).sub_(chance.log_()).sum(dim=2, keepdim=True)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.error * gradients[0], None


class SegmentationLoss:
    """Log loss on every map, in pixels per A-scan, plus Dice on the lesions. A NaN target counts for nothing."""

    def __init__(self, *, dice: float = 2.0) -> None:
        self.dice = dice

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        known, targets = targets[:, :, :1].isfinite().float(), targets.nan_to_num()
        logits = logits.contiguous()
        log_loss = _ColumnLogLoss.apply(logits, targets)
        # The logarithm keeps a few hopeless A-scans from outweighing the last half pixel in all the others.
        per_map = (HOPELESS * (log_loss / HOPELESS).log1p() * known).sum((0, 2, 3)) / known.sum((0, 2, 3)).clamp_min(1)
        found, drawn = logits[:, BOUNDARIES:].clamp_min(-15).sigmoid() * known[:, BOUNDARIES:], targets[:, BOUNDARIES:]
        overlap = (2 * (found * drawn).sum((0, 2, 3)) + 100) / ((found + drawn).sum((0, 2, 3)) + 100)
        return per_map.mean() + self.dice * (1 - overlap).mean()
