"""The folder that a run writes to."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from amd_workflows.errors import WorkflowError

# Everything that a run may write. Nothing else in the folder is ever touched.
OUTPUTS = (
    *("bundle", "run.json", "report.html", "metrics.csv", "comparisons.csv", "splits.csv", "excluded.csv"),
    *("univariate.csv", "enrichment.csv", "transfer", "transfer.csv", "saliency", "bscan_weights.csv"),
    *("boundaries.npz", "labels.nii.gz", "measures.csv", "bscans.csv", "en_face.png", "segmented"),
    *("radiomics", "sensitivity", "ranking.csv"),
    *("characteristics.csv", "dropouts.csv", "shap.csv", "samples.npz", "inner_predictions.csv", "predictions.csv"),
)
LOGS, STAGING, RESUME = "logs", ".unfinished", ".resume"


class RunFolder:
    """Refuses to replace a finished run unasked. When asked, the old run stays until the new one is complete.

    Args:
        inputs: the run's own inputs, which it must not replace.
        trains: whether the run saves a model. One that does not may never replace a run that did.
        refreshes: what the run screens. It may replace an earlier run whose `run.json` says the same.
    """

    def __init__(
        self,
        path: Path,
        *,
        overwrite: bool = False,
        inputs: list[Path | None] | None = None,
        trains: bool = True,
        refreshes: str | None = None,
    ) -> None:
        self.path, self.logs = Path(path), Path(path).absolute() / LOGS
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
        interrupted = (self.path / RESUME).exists() or (self.path / STAGING / "old").exists()
        if refreshes and (facts := self.path / "run.json").is_file():
            overwrite |= json.loads(facts.read_text(encoding="utf-8")).get("screened") == refreshes
        if found and not (overwrite or interrupted):
            raise WorkflowError(
                f"{path} already holds a run ({found[-1].name}). Choose another --output_dir, or pass --overwrite True."
            )
        self.path.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder, whose files replace the last run's once all are written."""
        staging = self.path / STAGING
        shutil.rmtree(new := staging / "new", ignore_errors=True)
        new.mkdir(parents=True)
        try:
            yield new
        except BaseException:
            shutil.rmtree(new if (staging / "old").exists() else staging, ignore_errors=True)
            raise
        (staging / "old").mkdir(exist_ok=True)  # from here on, a run that is killed counts as interrupted
        old = Path(tempfile.mkdtemp(dir=staging / "old"))
        for name in [name for name in reversed(OUTPUTS) if (self.path / name).exists()]:
            (self.path / name).rename(old / name)
        for name in [name for name in OUTPUTS if (new / name).exists()]:
            (new / name).rename(self.path / name)
        shutil.rmtree(staging)
