"""Proactive pseudo-intervention (PPI), which trains a network to rely on what its saliency map shows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from amd_networks.encoder_3d import Encoder3d
from amd_networks.errors import NetworkError
from amd_networks.loss import OutcomeLoss
from amd_networks.saliency import weight_backpropagation
from amd_networks.volume_net import VolumeNet


@dataclass(kw_only=True)
class PseudoIntervention:
    """The loss with three more terms, on the first output.

    The map s is the positive part of the saliency, scaled to a maximum of 1 in each B-scan, and masking gives
    x · (1 − sigmoid(`sharpness` · (s − `level`))). Under its own mask a yes must become no (weight `flip`); a no has
    no cause to remove, and is not flipped. Under another B-scan's mask the label must stay (`keep`). The mean of s is
    penalised (`sparsity`).

    Args:
        bscans: how many of each volume's B-scans are masked, those with the most weight in the prediction. The rest
            keep their features, which bounds the memory that differentiating twice needs.
    """

    network: VolumeNet
    loss: OutcomeLoss
    sharpness: float = 10.0
    level: float = 0.25
    flip: float = 0.5
    keep: float = 0.5
    sparsity: float = 1.0
    bscans: int = 4

    def __post_init__(self) -> None:
        if isinstance(self.network.encoder, Encoder3d) or not self.network.binary[0]:
            raise NetworkError("--ppi needs a 2D encoder and a yes/no outcome.")

    def __call__(self, volumes: Tensor, position: Tensor, graded: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        features = self.network.features(volumes, position)
        terms = self.terms(volumes, features, position, graded, labels, weights)
        return self.loss(self.network.head(features, position, graded), labels, weights) + sum(terms.values())

    def terms(
        self, volumes: Tensor, features: Tensor, position: Tensor, graded: Tensor, labels: Tensor, weights: Tensor
    ) -> dict[str, Tensor]:
        head, chosen = self.network.head, self._weightiest(features, position, graded)
        bscans = volumes.transpose(1, 2)[chosen]
        saliency = weight_backpropagation(self.network, bscans, trainable=True).relu()
        saliency = saliency / saliency.amax(dim=(1, 2, 3), keepdim=True).clamp_min(1e-12)
        kept = torch.sigmoid(self.sharpness * (self.level - saliency))
        main = labels.where(torch.arange(labels.shape[1], device=labels.device) == 0, torch.nan)

        def misfit(mask: Tensor, wanted: Tensor) -> Tensor:
            changed = features.index_put(chosen, self.network.encoder(bscans * mask))
            return self.loss.misfit(head(changed, position, graded), wanted, weights)

        flipped = (1 - main).where(main == 1, torch.nan)
        # Mirrored too, since a batch may be one eye, whose neighbouring B-scans share their lesion.
        foreign = kept.roll(len(kept) // 2, 0).flip(-1)
        return {
            "flip": self.flip * misfit(kept, flipped) if (main == 1).any() else saliency.new_zeros(()),
            "keep": self.keep * misfit(foreign, main),
            "sparsity": self.sparsity * saliency.mean(),
        }

    @torch.no_grad()
    def _weightiest(self, features: Tensor, position: Tensor, graded: Tensor) -> tuple[Tensor, ...]:
        """(volume, B-scan) indices."""
        head = self.network.head
        joined, present = head.join(features, graded), position.isfinite()
        weight = (head.shares(joined, position) * head.outputs(joined).sigmoid())[..., 0]
        top = weight.topk(min(self.bscans, weight.shape[1]), dim=1).indices
        return (torch.zeros_like(present).scatter(1, top, True) & present).nonzero(as_tuple=True)
