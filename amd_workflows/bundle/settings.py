"""Settings as users type them, made into the values that a config means."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from amd_workflows.errors import WorkflowError
from tabular.errors import did_you_mean
from tabular.tables import values
from tabular.task import names

PATHS = {"bundle_root", "cohort", "output_dir", "cache_dir", "encoder_weights", "pretrained", "segmenter_model"}
COLUMN_LISTS = {"target", "features", "outcomes", "graded", "regions", "reliability", "fixation"}
TEXTS = {"worksheet", "encoding", "encoder_name", "device", "protocol", "tuned_on", "series", "scheduler"}
WORDS = {"true": True, "false": False, "none": None, "null": None}


def is_code(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("$", "@", "%"))


def typed(name: str, value: Any) -> Any:
    """A flag's value. MONAI passes `false` and `1e-4` on as text, and turns every # into ::."""
    if isinstance(value, str) and value.lower() in ("none", "null"):
        return None
    if name in PATHS and value is not None and not is_code(value):
        return Path(str(value).replace("::", "#")).expanduser()
    if name == "date_format" and value:
        return value.replace("%", "")
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            value = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise WorkflowError(f"--{name} is not a well-formed list or mapping: {value}") from error
    if name in COLUMN_LISTS and not is_code(value):
        return names(value)
    if name == "eye" and value:
        return eye_flag(value)
    if name == "axes" and isinstance(value, list | tuple):
        return ",".join(value)
    if not isinstance(value, str) or name in TEXTS:
        return list(value) if isinstance(value, tuple) else value
    if re.fullmatch(r"[+-]?\d+", value):
        return int(value)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", value):
        return float(value)
    return WORDS.get(value.lower(), value)


def eye_flag(value: object) -> str:
    try:
        return values.eye(str(value))
    except ValueError as error:
        raise WorkflowError(f"--eye is OD or OS, not {value}.") from error


def checked(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The flags of a command that has no bundle, typed and checked like a bundle's."""
    settings = {name: typed(name, value) for name, value in given.items()}
    check_settings(settings, defaults)
    return settings


def check_settings(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """Refuse a setting that nothing uses, or one of another type than its default. MONAI accepts both in silence."""
    used = set(re.findall(r"@(\w+)", repr(config)))
    for name, value in config.items():
        if is_code(value) or name.startswith("_"):
            continue
        if name not in defaults:
            if name not in (*used, "uses_scans", "run_name") and "$" not in repr(value):
                raise WorkflowError(f"This bundle has no setting `{name}`.{did_you_mean(name, defaults)}")
            continue
        default, is_number = defaults[name], isinstance(value, int | float) and not isinstance(value, bool)
        if isinstance(default, bool):
            expected = None if value in (True, False) else "True or False"
        elif isinstance(default, int):
            expected = None if is_number and isinstance(value, int) and value >= 0 else "a whole number, 0 or more"
        elif (
            isinstance(default, float)
            or name.endswith(("_um", "_days"))
            or name in ("repeats", "prevalence", "specificity", "norm_age")
        ):
            expected = None if is_number or value is None or isinstance(default, list) else "a number"
        else:
            expected = None
        if expected:
            raise WorkflowError(f"--{name} must be {expected}, not {value!r}.")
