"""From tensors to predictions, and the losses that train them. Knows no file format."""

from amd_networks.encoder import Encoder
from amd_networks.errors import NetworkError
from amd_networks.heads import MeanHead
from amd_networks.loss import OutcomeLoss
from amd_networks.pretrained import load_pretrained
from amd_networks.volume_net import Ensemble, VolumeNet

__all__ = ["Encoder", "Ensemble", "MeanHead", "NetworkError", "OutcomeLoss", "VolumeNet", "load_pretrained"]
