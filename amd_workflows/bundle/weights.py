"""Weights on disk. They are tensors alone, so loading them runs no code."""

import io
from collections.abc import Mapping
from pathlib import Path

import torch

from amd_networks import RetinaUNet
from amd_workflows.bundle.locate import SEGMENTER, WEIGHTS, find_model
from amd_workflows.errors import WorkflowError

Weights = dict[str, torch.Tensor]


def save_weights(weights: Mapping[str, torch.Tensor], file: Path) -> None:
    """Through memory, so that a full disk is a plain error."""
    torch.save({name: value.cpu().contiguous() for name, value in weights.items()}, buffer := io.BytesIO())
    file.write_bytes(buffer.getbuffer())


def read_weights(file: Path) -> Weights:
    try:
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # pickle, zip and torch each have their own
        raise WorkflowError(f"{file} is damaged, or holds more than tensors. Copy the whole bundle again.") from error


def with_weights(network: torch.nn.Module, file: Path, device: str = "cpu") -> torch.nn.Module:
    try:
        network.load_state_dict(read_weights(file))
    except RuntimeError as error:
        raise WorkflowError(f"The weights in {file} do not match the network.") from error
    return network.to(device)


def segmenter_file(model: Path | str) -> Path:
    """The weights of a trained `retina_segmentation`, or of the segmenter within another trained bundle."""
    folder = find_model(model)
    return folder / SEGMENTER if (folder / SEGMENTER).is_file() else folder / WEIGHTS


def load_segmenter(
    model: Path | str = "retina_segmentation", precision: str = "auto", device: str = "cpu"
) -> torch.nn.Module:
    return with_weights(RetinaUNet(precision=precision), segmenter_file(model), device)
