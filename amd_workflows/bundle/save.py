"""Writing a trained bundle. It is built from an allow-list, because the effective config holds the cohort's path."""

import json
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import yaml
from monai.bundle import ConfigParser

from amd_workflows.bundle.config import MODEL_IDS, Config, referred_to
from amd_workflows.bundle.locate import FORMAT_VERSION, SIDECAR, WEIGHTS
from tabular import Sidecar, save_sidecar

COPIED = ("configs/evaluate.yaml", "configs/logging.conf", "docs/README.md")
Weights = dict[str, torch.Tensor]


def save_bundle(
    folder: Path, config: Config, sidecar: Sidecar, networks: Sequence[Weights], about: dict[str, Any]
) -> None:
    """`networks` has one network's weights, several for an ensemble, or none for a model without scans."""
    for part in ("configs", "models", "docs"):
        (folder / part).mkdir(parents=True)
    for name in [name for name in COPIED if (config.folder / name).is_file()]:
        shutil.copyfile(config.folder / name, folder / name)
    save_sidecar(sidecar, folder / SIDECAR)

    weights = {f"members.{n}.{name}": value for n, network in enumerate(networks) for name, value in network.items()}
    weights = networks[0] if len(networks) == 1 else weights
    torch.save({name: value.cpu().contiguous() for name, value in weights.items()}, folder / WEIGHTS)
    inference = ConfigParser.load_config_file(config.folder / "configs" / "inference.yaml")
    inference |= _model_ids(config, sidecar, len(networks))
    (folder / "configs" / "inference.yaml").write_text(yaml.safe_dump(inference, sort_keys=False), encoding="utf-8")
    (folder / "configs" / "metadata.json").write_text(
        json.dumps(_metadata(config, sidecar, about), indent=2), encoding="utf-8"
    )


def _model_ids(config: Config, sidecar: Sidecar, networks: int) -> dict[str, Any]:
    if not networks:
        return {
            "network_def": {"_target_": "torch.nn.Identity"},
            "preprocessing": {"_target_": "Compose"},
            "has_network": False,
        }
    raw = config.raw | {"binary_outputs": sidecar.task_.binary}
    if networks > 1:
        raw["network_def"] = {"_target_": "amd_networks.Ensemble", "member": raw["network_def"], "size": networks}
    return {name: raw[name] for name in referred_to(raw, MODEL_IDS)}


def _metadata(config: Config, sidecar: Sidecar, about: dict[str, Any]) -> dict[str, Any]:
    metadata = json.loads((config.folder / "configs" / "metadata.json").read_text(encoding="utf-8"))
    task = sidecar.task_
    metadata |= {
        f"{name}_version": version(package)
        for name, package in (("monai", "monai"), ("pytorch", "torch"), ("numpy", "numpy"))
    }
    formats = metadata["network_data_format"]
    formats["inputs"]["image"]["spatial_shape"] = [config["bscans"], *config["image_size"]]
    formats["outputs"]["pred"] |= {"num_channels": len(task.targets), "channel_def": dict(enumerate(task.targets))}
    metadata["amd_oct"] = {
        "format_version": FORMAT_VERSION,
        "version": version("amd-oct"),
        "outcomes": [{"name": outcome.name, "label": outcome.label, "unit": outcome.unit} for outcome in task.outcomes],
        "horizon_days": task.horizon_days,
        "features": list(task.features),
        "trained_on_simulated_data": sidecar.simulated_,
        **about,
    }
    return metadata
