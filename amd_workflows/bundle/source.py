"""A trained model that a new site starts from."""

import logging
from dataclasses import dataclass
from pathlib import Path

from amd_workflows.bundle.locate import SIDECAR, WEIGHTS, find_model
from amd_workflows.bundle.weights import Weights, read_weights
from amd_workflows.data.new_cases import check_horizon
from amd_workflows.errors import WorkflowError
from tabular import Cohort, Sidecar, load_sidecar
from tabular.models.fusion import Prior

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """`weights` are its network's, or those of the first where it has several."""

    folder: Path
    sidecar: Sidecar
    weights: Weights

    @property
    def priors(self) -> dict[str, Prior]:
        return {target: fusion.as_prior() for target, fusion in self.sidecar.fusions_.items()}


def load_source(model: Path | None, cases: Cohort, *, allow_other_horizon: bool = False) -> Source | None:
    """The model, if it predicts what `cases` record."""
    if model is None:
        return None
    folder = find_model(model)
    if not (folder / SIDECAR).is_file() or not isinstance(sidecar := load_sidecar(folder / SIDECAR), Sidecar):
        raise WorkflowError(f"{model} predicts no outcome of an eye, so this bundle cannot start from it.")
    theirs, ours = sidecar.task_, cases.task
    described = [[(outcome.label, list(outcome.classes)) for outcome in task.outcomes] for task in (theirs, ours)]
    if described[0] != described[1] or list(theirs.graded) != list(ours.graded):
        wanted, found = (", ".join([*task.targets, *task.graded]) for task in (theirs, ours))
        raise WorkflowError(
            f"{model} was trained for {wanted} ({theirs.outcomes[0].label}), but this study has {found} "
            f"({ours.outcomes[0].label}). To reuse only its encoder, pass its models/model.pt as --encoder_weights."
        )
    if not allow_other_horizon:
        check_horizon(theirs, ours.horizon_days, cases.source)
    if list(theirs.features) != list(ours.features):
        log.warning("Warning: %s has other clinical features, so the clinical models start afresh.", model)
    saved = read_weights(folder / WEIGHTS)
    if cases.has_scans and not saved and not sidecar.fusions_[theirs.targets[0]].measured_:
        raise WorkflowError(f"{model} has no network. Remove the table's `scan` column, or train without --pretrained.")
    first = {name.removeprefix("members.0."): weight for name, weight in saved.items()}
    return Source(folder, sidecar, {name: weight for name, weight in first.items() if not name.startswith("members.")})
