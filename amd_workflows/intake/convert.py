"""`amd-oct convert`: any export as NIfTI, without the personal details that its header held."""

from pathlib import Path
from typing import Any, cast

from amd_transforms import read_scan, write_nifti
from amd_transforms.scan import Eye
from amd_workflows.errors import WorkflowError
from tabular.tables import dates, values


def convert_scan(
    source: Path, output: Path, *, eye: str | None, date: str | None, overwrite: bool, **options: Any
) -> str:
    """`options` go to `read_scan`. Returns what was written."""
    if not output.name.endswith((".nii", ".nii.gz")):
        raise WorkflowError(f"The output is NIfTI, so its name must end in .nii.gz or .nii, unlike {output.name}.")
    if output.exists() and (not overwrite or (source.exists() and output.samefile(source))):
        raise WorkflowError(f"{output} exists. Choose another name, or pass --overwrite True if it is not the input.")
    try:
        side = cast(Eye, values.eye(eye)) if eye else None
        day = dates.date(date, dates.FORMATS) if date else None
    except ValueError as error:
        raise WorkflowError(
            f"--eye is OD or OS, and --date is like 2024-01-31, unlike {eye or ''} {date or ''}."
        ) from error
    scan = read_scan(source, eye=side, date=day, **options)
    if side and scan.eye != side:
        raise WorkflowError(f"{source} is a scan of {scan.eye}, not of {side}.")
    output.parent.mkdir(parents=True, exist_ok=True)
    write_nifti(scan, output)
    spacing = ", ".join(f"{name} {um:.4g}" for name, um in scan.spacing.known.items())
    return (
        f"{output}: {' × '.join(map(str, scan.pixels.shape))} (B-scan, depth, A-scan), eye {scan.eye or 'unknown'}, "
        f"spacing {scan.spacing.origin}{spacing and f' ({spacing})'}"
    )
