"""A trained network as ONNX, in float32."""

from pathlib import Path

import torch
from torch import Tensor, nn

from amd_networks import Ensemble, RetinaUNet, VolumeNet
from amd_networks.encoder import pooled
from amd_networks.heads import average
from amd_workflows.bundle import Config
from amd_workflows.errors import WorkflowError


class OneVolume(nn.Module):
    """The network for a single volume of any length, with no step whose shape depends on the data."""

    def __init__(self, network: VolumeNet | Ensemble) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, position: Tensor, graded: Tensor | None = None) -> Tensor:
        members = self.network.networks if isinstance(self.network, Ensemble) else [self.network]
        bscans = image[0].transpose(0, 1)
        outputs = torch.stack([net.head(pooled(net.encoder.maps(bscans))[None], position, graded) for net in members])
        return average(outputs, torch.full_like(outputs, 1 / len(members)), members[0].binary, dim=0)


def write_onnx(model: Path, file: Path, *, trust_code: bool = False) -> None:
    config = Config.for_model(model, precision="float32", device="cpu", trust_code=trust_code)
    network, free = config["network"], torch.export.Dim.DYNAMIC
    if isinstance(network, RetinaUNet):
        inputs, shapes = {"image": torch.rand(2, 1, 64, 96)}, [{0: free, 2: free, 3: free}]
    elif isinstance(network, VolumeNet | Ensemble):
        network = OneVolume(network)
        inputs = {"image": torch.rand(1, 1, 5, *config["image_size"]), "position": torch.zeros(1, 5)}
        inputs |= {"graded": torch.zeros(1, config["graded_inputs"])} if config["graded_inputs"] else {}
        shapes = [{2: free}, {1: free}, {}][: len(inputs)]
    else:
        raise WorkflowError(f"{model} has no network to export. Share it as a .zip.")
    names = {"input_names": list(inputs), "output_names": ["prediction"]}
    program = torch.onnx.export(network.eval(), tuple(inputs.values()), dynamic_shapes=shapes, verbose=False, **names)  # type: ignore[arg-type]
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # they hold this computer's paths
    program.save(file, external_data=False)
