"""The network of every image bundle: an encoder for each B-scan, and a head for the volume."""

import copy

import torch
from torch import Tensor, nn

from amd_networks.encoder import Encoder
from amd_networks.heads import MeanHead, average

CHUNK = 8  # B-scans encoded at once outside training; more would fall out of the processor's cache


def encode(encoder: Encoder, bscans: Tensor) -> Tensor:
    """Features of (B-scan, channel, depth, width)."""
    if encoder.training or bscans.device.type != "cpu":
        return encoder(bscans)
    return torch.cat([encoder(chunk) for chunk in bscans.split(CHUNK)])


class VolumeNet(nn.Module):
    """Maps volumes (batch, 1, B-scan, depth, width) to (batch, output). See the head for `position` and the outputs."""

    def __init__(self, encoder: Encoder, head: MeanHead) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    @property
    def binary(self) -> Tensor:
        return self.head.binary

    def features(self, volumes: Tensor, position: Tensor | None = None) -> Tensor:
        bscans = volumes.transpose(1, 2)
        if position is None or bool((present := position.isfinite()).all()):
            return encode(self.encoder, bscans.flatten(0, 1)).unflatten(0, bscans.shape[:2])
        features = bscans.new_zeros(*bscans.shape[:2], self.encoder.width)
        return features.index_put((present,), encode(self.encoder, bscans[present]))

    def forward(self, volumes: Tensor, position: Tensor | None = None) -> Tensor:
        return self.head(self.features(volumes, position), position)


class Ensemble(nn.Module):
    """The mean of `size` networks that are built like `member`."""

    def __init__(self, member: VolumeNet, size: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(copy.deepcopy(member) for _ in range(size))
        self.register_buffer("binary", member.binary.clone(), persistent=False)

    def forward(self, volumes: Tensor, position: Tensor | None = None) -> Tensor:
        outputs = torch.stack([member(volumes, position) for member in self.members])
        return average(outputs, torch.full_like(outputs, 1 / len(outputs)), self.get_buffer("binary"), dim=0)
