"""The folder that a run writes to."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amd_workflows.errors import WorkflowError

# Everything that a run may write. Nothing else in the folder is ever touched.
OUTPUTS = (
    *("bundle", "run.json", "report.html", "metrics.csv", "comparisons.csv", "splits.csv", "excluded.csv"),
    *("characteristics.csv", "dropouts.csv", "shap.csv", "samples.npz", "inner_predictions.csv", "predictions.csv"),
)
LOGS, STAGING = "logs", ".unfinished"


class RunFolder:
    """Refuses to replace a finished run unasked. When asked, the old run stays until the new one is complete.

    Args:
        inputs: the run's own inputs, which it must not replace.
        trains: whether the run saves a model. One that does not may never replace a run that did.
    """

    def __init__(
        self, path: Path, *, overwrite: bool = False, inputs: list[Path | None] | None = None, trains: bool = True
    ) -> None:
        self.path, self.logs = Path(path), Path(path) / LOGS
        if self.path.is_file():
            raise WorkflowError(f"--output_dir {path} is a file. Name a folder.")
        found = [self.path / name for name in OUTPUTS if (self.path / name).exists()]
        for given in filter(None, inputs or []):
            if any(Path(given).resolve().is_relative_to(output.resolve()) for output in found):
                raise WorkflowError(
                    f"Writing to {path} would replace {given}, which this run reads. Choose another --output_dir."
                )
        if not trains and (self.path / "bundle").exists():
            raise WorkflowError(f"{path} holds a trained model. Choose another --output_dir for predictions.")
        if found and not overwrite:
            raise WorkflowError(
                f"{path} already holds a run ({found[-1].name}). Choose another --output_dir, or pass --overwrite True."
            )
        self.path.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder, whose files replace the last run's once all are written."""
        staging = self.path / STAGING
        shutil.rmtree(staging, ignore_errors=True)
        (new := staging / "new").mkdir(parents=True)
        try:
            yield new
            for name in [name for name in reversed(OUTPUTS) if (self.path / name).exists()]:
                (self.path / name).rename(staging / name)
            for name in [name for name in OUTPUTS if (new / name).exists()]:
                (new / name).rename(self.path / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
