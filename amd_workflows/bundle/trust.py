"""A config is code. Of a model that it is handed, `amd-oct` uses only the network and preprocessing, once vetted."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import monai
import torch
from monai.bundle import ConfigParser

import amd_networks
import amd_transforms
from amd_workflows.bundle.locate import shipped_bundles
from amd_workflows.errors import WorkflowError

BUILDERS = {
    "amd_networks.make_encoder",
    "amd_networks.make_head",
    "amd_workflows.bundle.load_segmenter",
    "torch.nn.Identity",
    "Compose",
}
MONAI_FAMILIES = ("intensity", "spatial", "croppad")  # they touch no file, and take no function
ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.unaryop, ast.boolop, ast.cmpop),
)


def vet(model: Path, config: Mapping[str, Any], used: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    """Refuse a model's `config` unless its `used` ids are harmless, and the rest holds no code but the toolkit's.

    Args:
        ours: the toolkit's own config, whose settings the used ids must not replace.
    """
    found = [
        name
        for name in used
        if not re.fullmatch(r"\w+", name)
        or ours.get(name) is not None
        or name in ("config", "cohort", "cache_dir", "scheduler")
    ]
    found += [code for code in _code(dict(used)) if not _is_harmless(code)]
    found += [code for code in _code([v for n, v in config.items() if n not in used]) if code not in _shipped_code()]
    if found:
        raise WorkflowError(
            f"{model} holds code that is not the toolkit's: {found[0][:80]!r}. "
            "If you trust its author with this computer, pass --trust_code True."
        )


def _code(value: Any) -> Iterator[str]:
    """Expressions, macros, and the names of components."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from [str(part)] if key in ("_target_", "_mode_") else _code(part)
    elif isinstance(value, list | tuple):
        yield from (code for part in value for code in _code(part))
    elif isinstance(value, str) and value.startswith(("$", "%")):
        yield value


@cache
def _shipped_code() -> set[str]:
    files = [file for folder in shipped_bundles().values() for file in folder.glob("configs/*.yaml")]
    return set(_code([ConfigParser.load_config_file(file) for file in files])) | BUILDERS


def _is_harmless(code: str) -> bool:
    if code.startswith("$"):
        return _is_arithmetic(code[1:])
    package, _, name = code.rpartition(".")
    if package in ("", "monai.transforms"):
        module = getattr(getattr(monai.transforms, name, None), "__module__", "")
        return code in BUILDERS or module in [f"monai.transforms.{family}.dictionary" for family in MONAI_FAMILIES]
    kind = getattr({"amd_transforms": amd_transforms, "amd_networks": amd_networks}.get(package), name, None)
    return code in BUILDERS or (
        isinstance(kind, type) and issubclass(kind, monai.transforms.Transform | torch.nn.Module)
    )


def _is_arithmetic(expression: str) -> bool:
    """Numbers and references, and an encoder's `width`."""
    try:
        tree = ast.parse(re.sub(r"@\w+(\.width\b)?", "1", expression), mode="eval")
    except (SyntaxError, ValueError):
        return False
    return all(
        isinstance(node, ARITHMETIC) or (isinstance(node, ast.Constant) and isinstance(node.value, int | float))
        for node in ast.walk(tree)
    )
