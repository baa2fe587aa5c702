"""Where in each B-scan a prediction comes from."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from amd_networks.encoder import CHUNK, pooled
from amd_networks.encoder_3d import Encoder3d
from amd_networks.errors import NetworkError
from amd_networks.volume_net import Ensemble, VolumeNet

METHODS = ("auto", "cam", "backpropagation")


def weight_backpropagation(network: VolumeNet, bscans: Tensor, output: int = 0, *, trainable: bool = False) -> Tensor:
    """Gradient × input of each B-scan's own output, for B-scans (B-scan, 1, depth, width).

    In a ReLU network with frozen batch norm this equals weight backpropagation. With `trainable`, a loss on the
    result reaches the network's weights.
    """
    with torch.enable_grad():
        bscans = bscans.detach().requires_grad_()
        outputs = network.head.outputs(network.head.join(network.encoder(bscans)[None], None))
        (gradient,) = torch.autograd.grad(outputs[..., output].sum(), bscans, create_graph=trainable)
    return gradient * bscans.detach()


def class_activation(network: VolumeNet, maps: list[Tensor], size: torch.Size, output: int = 0) -> Tensor:
    """The output layer applied at every place of the feature maps, less its value for the mean training eye."""
    head, widths = network.head, [stage.shape[1] for stage in maps]
    weight = head.scale[output] * head.weight[output] / head.feature_scale
    weights, means = (values[: sum(widths)].split(widths) for values in (weight, head.feature_mean))
    parts = [
        torch.einsum("bcyx,c->byx", stage.float(), weight)[:, None] - mean @ weight
        for stage, weight, mean in zip(maps, weights, means, strict=True)
    ]
    return torch.stack([nn.functional.interpolate(part, size, mode="bilinear") for part in parts]).sum(dim=0)


@dataclass(frozen=True)
class Explanation:
    """`saliency` is (B-scan, depth, width), positive where it raises the output. `shares` weigh the B-scans."""

    saliency: Tensor
    shares: Tensor
    method: str


@torch.no_grad()
def explain(
    network: VolumeNet | Ensemble,
    volume: Tensor,
    position: Tensor,
    graded: Tensor | None = None,
    *,
    output: int = 0,
    method: str = "auto",
) -> Explanation:
    """For one volume (1, B-scan, depth, width). `auto` is `cam` where the encoder gives maps."""
    if isinstance(network, Ensemble):
        parts = [explain(m, volume, position, graded, output=output, method=method) for m in network.networks]
        saliency, shares = (torch.stack([getattr(p, name) for p in parts]).mean(0) for name in ("saliency", "shares"))
        return Explanation(saliency, shares, parts[0].method)
    encoder, head, shown = network.eval().encoder, network.head, position.isfinite()
    if method not in METHODS or (method == "cam" and not encoder.stages):
        raise NetworkError(f"--saliency_method is one of {', '.join(METHODS)}; cam needs --encoder_stages above 0.")
    method = method if method != "auto" else "cam" if encoder.stages else "backpropagation"

    bscans, features, found = volume.transpose(0, 1)[shown], [], []
    for chunk in bscans.split(len(bscans) if isinstance(encoder, Encoder3d) else CHUNK):
        features.append(pooled(maps := encoder.maps(chunk)))
        if method == "cam":
            found.append(class_activation(network, maps, volume.shape[-2:], output))
        else:
            found.append(weight_backpropagation(network, chunk, output))
    joined = head.join(torch.cat(features)[None], None if graded is None else graded[None])
    shares = head.shares(joined, position[shown][None])[0].expand(-1, len(head.binary))[:, output]
    return Explanation(
        torch.zeros_like(volume[0]).index_put((shown,), torch.cat(found)[:, 0]),
        torch.zeros_like(position).index_put((shown,), shares),
        method,
    )
