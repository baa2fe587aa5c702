"""A fitted sidecar as JSON. It holds no pickle and no training row, and loading it runs no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tabular.derived import Fall, Progression
from tabular.errors import TableError
from tabular.models.boosting import Boosting
from tabular.models.conformal import Interval
from tabular.models.elastic_net import ElasticNet
from tabular.models.encoder import FeatureEncoder
from tabular.models.ensemble import ForwardEnsemble
from tabular.models.forest import Forest, Tree
from tabular.models.fusion import Fusion
from tabular.models.linear_pipeline import LinearPipeline
from tabular.models.measure_model import MeasureModel
from tabular.models.spectrum_lasso import SpectrumLasso
from tabular.models.usual import Usual
from tabular.perimetry.model import SensitivityModel, Standardiser
from tabular.perimetry.norms import Norms
from tabular.perimetry.personal import Personaliser
from tabular.response import Recurrence
from tabular.sidecar import Sidecar
from tabular.task import Outcome, Task

# These names, and their objects' attributes, are the stored format.
STORED = {
    kind.__name__: kind
    for kind in (
        *(Sidecar, Task, Outcome, Fall, Progression, Fusion, FeatureEncoder, Interval),
        *(ElasticNet, Forest, Tree, Boosting, SpectrumLasso, ForwardEnsemble, MeasureModel, LinearPipeline),
        *(Recurrence, Usual, SensitivityModel, Standardiser, Norms, Personaliser),
    )
}
TRAINING_ONLY = {"held_out_", "prior", "priors", "steps"}


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"$type": "array", "values": value.tolist()}
    if isinstance(value, np.generic):
        return value.item()
    if STORED.get(type(value).__name__) is not type(value):
        raise TableError(f"A {type(value).__name__} cannot be stored in a bundle. These can: {', '.join(STORED)}.")
    return {"$type": type(value).__name__} | {
        name: None if name in TRAINING_ONLY else part for name, part in vars(value).items()
    }


def _decode(fields: dict) -> Any:
    if "$type" not in fields:
        return fields
    if (kind := fields.pop("$type")) == "array":
        return np.array(fields["values"])
    value: Any = object.__new__(STORED[kind])
    vars(value).update(fields)
    return value


def save_sidecar(sidecar: Sidecar | dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(sidecar, default=_encode, allow_nan=False, separators=(",", ":")), encoding="utf-8")


def load_sidecar(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"), object_hook=_decode)
    except (OSError, ValueError, KeyError) as error:
        raise TableError(f"{path} is missing or damaged. Copy the whole trained bundle again.") from error
