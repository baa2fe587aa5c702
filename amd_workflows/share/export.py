"""`amd-oct export`: a zip in the layout of MONAI's model zoo, or the network as ONNX."""

import json
import re
import tempfile
import zipfile
from pathlib import Path

from amd_workflows.bundle import find_model
from amd_workflows.bundle.archive import FILES
from amd_workflows.bundle.card import model_card
from amd_workflows.bundle.config import read_config
from amd_workflows.bundle.locate import read_metadata
from amd_workflows.bundle.save import GENERAL
from amd_workflows.errors import WorkflowError
from amd_workflows.share.onnx import write_onnx

LICENCE = """The configs come from amd-oct, under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
The weights are shared on the terms of whoever trained them, and of any pretrained encoder that they started from.
"""


def export_model(
    model: str,
    file: Path,
    *,
    name: str | None = None,
    version: str | None = None,
    licence: Path | None = None,
    overwrite: bool = False,
    trust_code: bool = False,
) -> None:
    folder = find_model(model)
    if file.suffix not in (".zip", ".onnx"):
        raise WorkflowError(f"The output's name must end in .zip or .onnx, unlike {file.name}.")
    if file.exists() and not overwrite:
        raise WorkflowError(f"{file} exists. Choose another name, or pass --overwrite True.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        if file.suffix == ".onnx":
            write_onnx(folder, Path(scratch) / file.name, trust_code=trust_code)
        else:
            _write_zip(folder, Path(scratch) / file.name, name, version, licence.read_bytes() if licence else LICENCE)
        (Path(scratch) / file.name).replace(file)


def _write_zip(folder: Path, file: Path, name: str | None, version: str | None, licence: bytes | str) -> None:
    metadata = read_metadata(folder)
    name, version = name or metadata["name"], version or metadata["version"]
    if not re.fullmatch(r"\w[\w-]*", name) or not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise WorkflowError(f"--name is like acuity_bonn and --version like 1.0.0, unlike {name!r} and {version!r}.")
    metadata |= {"name": name, "version": version, "changelog": {version: "Trained"}}
    contents: dict[str, bytes | str] = {
        part: (folder / part).read_bytes() for part in FILES if (folder / part).is_file()
    }
    general = (folder / "docs" / "README.md").read_text(encoding="utf-8").split(GENERAL)[-1]
    contents |= {
        "LICENSE": licence,
        "configs/metadata.json": json.dumps(metadata, indent=2),
        "docs/README.md": model_card(metadata) + GENERAL + general,
        # `monai.bundle.load` reads only JSON.
        **{
            f"configs/{n}.json": json.dumps(read_config(folder / "configs" / f"{n}.yaml"), indent=1)
            for n in ("train", "inference")
        },
    }
    with zipfile.ZipFile(file, "w") as archive:
        for part, content in contents.items():
            # With no date in it, one model always gives one checksum.
            member = zipfile.ZipInfo(f"{name}/{part}")
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_STORED if part.endswith(".pt") else zipfile.ZIP_DEFLATED)
