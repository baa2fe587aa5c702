"""Finding bundles and trained models."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from amd_workflows.bundle.archive import unpack
from amd_workflows.errors import WorkflowError
from tabular.errors import did_you_mean

FORMAT_VERSION = 1
SIDECAR, WEIGHTS = Path("models/sidecar.json"), Path("models/model.pt")
SEGMENTER, METADATA = Path("models/segmenter.pt"), Path("configs/metadata.json")


def shipped_bundles() -> dict[str, Path]:
    root = Path(str(files("amd_oct_bundles")))
    return {config.parents[1].name: config.parents[1] for config in sorted(root.glob("*/configs/train.yaml"))}


def find_bundle(name: str | Path) -> Path:
    """A bundle's folder, from that or from the name of one that ships with the toolkit."""
    if (Path(name) / "configs" / "train.yaml").is_file():
        return Path(name)
    if str(name) not in (shipped := shipped_bundles()):
        raise WorkflowError(
            f"There is no bundle `{name}`.{did_you_mean(str(name), shipped)} "
            f"Choose one of {', '.join(shipped)}, or a folder with configs/train.yaml."
        )
    return shipped[str(name)]


def read_metadata(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / METADATA).read_text(encoding="utf-8")))
    except (ValueError, TypeError) as error:
        raise WorkflowError(f"{folder / METADATA} is damaged. Copy the whole bundle again.") from error


def find_model(path: Path | str) -> Path:
    """A trained bundle's folder, from that, its zip, the run that holds it, or the name of one that ships trained."""
    path = unpack(Path(path)) if Path(path).is_file() and Path(path).suffix.lower() == ".zip" else path
    for folder in (Path(path), Path(path) / "bundle", shipped_bundles().get(str(path), Path(path))):
        if (folder / WEIGHTS).is_file() and (folder / METADATA).is_file():
            if (version := read_metadata(folder).get("amd_oct", {}).get("format_version")) != FORMAT_VERSION:
                raise WorkflowError(
                    f"{folder} has format version {version}, but this amd-oct reads {FORMAT_VERSION}. Upgrade it."
                )
            return folder
    raise WorkflowError(
        f"{path} is not a trained bundle. Give a zip from `amd-oct export`, or the `bundle` folder that training wrote "
        "(with stock MONAI, as --bundle_root or --pretrained)."
    )
