"""Writing a trained bundle. It is built from an allow-list, because the effective config holds the cohort's path."""

import json
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from amd_workflows.bundle.card import model_card
from amd_workflows.bundle.config import MODEL_IDS, Config, read_config, referred_to
from amd_workflows.bundle.locate import FORMAT_VERSION, METADATA, SEGMENTER, SIDECAR, WEIGHTS, read_metadata
from amd_workflows.bundle.settings import PATHS, is_code
from amd_workflows.bundle.weights import Weights, save_weights, segmenter_file
from tabular import save_sidecar

COPIED = ("configs/evaluate.yaml", "configs/finetune.yaml", "configs/logging.conf")
OF_THE_SITE = (*PATHS - {"segmenter_model", "output_dir"}, "columns", "codes", "worksheet", "scheduler", "prevalence")
NO_NETWORK = {"network_def": {"_target_": "torch.nn.Identity"}}
NO_SCANS = NO_NETWORK | {"preprocessing": {"_target_": "Compose"}, "uses_scans": False}
GENERAL = "\n---\n\n"  # in a trained bundle's card, the bundle's own text follows this


def save_bundle(
    folder: Path,
    config: Config,
    about: dict[str, Any],
    *,
    sidecar: Any = None,
    networks: Sequence[Weights] = (),
    uses_scans: bool = True,
) -> None:
    """`networks` has one network's weights, several for an ensemble, or none. `about` goes into the metadata."""
    for part in ("configs", "models", "docs"):
        (folder / part).mkdir(parents=True)
    for name in [name for name in COPIED if (config.folder / name).is_file()]:
        shutil.copyfile(config.folder / name, folder / name)
    if sidecar is not None:
        save_sidecar(sidecar, folder / SIDECAR)
    members = {f"members.{n}.{name}": value for n, network in enumerate(networks) for name, value in network.items()}
    save_weights(networks[0] if len(networks) == 1 else members, folder / WEIGHTS)

    fixed = _model_ids(config, len(networks)) if uses_scans else dict(NO_SCANS)
    if "segmenter_model" in fixed:
        # Its own copy, so that a later release's segmenter cannot change what this model sees.
        shutil.copyfile(segmenter_file(config["segmenter_model"]), folder / SEGMENTER)
        fixed["segmenter_model"] = "@bundle_root"
    recipes = {
        "inference.yaml": read_config(config.folder / "configs" / "inference.yaml") | fixed,
        "train.yaml": _training(config) | (fixed if uses_scans else {}),
    }
    for name, recipe in recipes.items():
        (folder / "configs" / name).write_text(yaml.safe_dump(recipe, sort_keys=False), encoding="utf-8")

    metadata = _metadata(config, about, bool(networks))
    (folder / METADATA).write_text(json.dumps(metadata, indent=2), encoding="utf-8")
    card = config.folder / "docs" / "README.md"
    general = card.read_text(encoding="utf-8").split(GENERAL)[-1] if card.is_file() else ""
    (folder / "docs" / "README.md").write_text(model_card(metadata) + GENERAL + general, encoding="utf-8")


def _model_ids(config: Config, networks: int) -> dict[str, Any]:
    raw = config.raw | ({} if networks else NO_NETWORK)
    if "encoder" in raw:
        raw |= {name: config[name] for name in ("binary_outputs", "graded_inputs")}
    if networks > 1:
        raw["network_def"] = {"_target_": "amd_networks.Ensemble", "member": raw["network_def"], "size": networks}
    return {
        name: raw[name] for name in referred_to(raw, [name for name in MODEL_IDS if name in raw]) if name != "precision"
    }


def _training(config: Config) -> dict[str, Any]:
    """The bundle's default recipe, for the outcome that this model predicts."""
    recipe = read_config(config.folder / "configs" / "train.yaml")
    own = set(referred_to(recipe, ["task"])) - set(referred_to(recipe, ["sheet"])) if "task" in recipe else set()
    recipe |= {
        name: config.raw[name] for name in own if not isinstance(recipe[name], dict) and not is_code(recipe[name])
    }
    return recipe | {name: None for name in OF_THE_SITE if name in recipe} | {"output_dir": "runs/finetuned"}


def _metadata(config: Config, about: dict[str, Any], has_network: bool) -> dict[str, Any]:
    metadata = read_metadata(config.folder)
    packages = {"monai": "monai", "pytorch": "torch", "numpy": "numpy"}
    metadata |= {f"{name}_version": version(package) for name, package in packages.items()}
    inputs, outputs = (next(iter(metadata["network_data_format"][side].values())) for side in ("inputs", "outputs"))
    if not has_network:
        outputs |= inputs
    elif "encoder" in config.raw:
        targets = config["task"].targets
        inputs["spatial_shape"] = [config["bscans"], *config["image_size"]]
        outputs |= {"num_channels": len(targets), "channel_def": dict(enumerate(targets))}
    kept = {name: value for name, value in metadata.get("amd_oct", {}).items() if name == "runs_as"}
    return metadata | {"amd_oct": kept | {"format_version": FORMAT_VERSION, "version": version("amd-oct"), **about}}
