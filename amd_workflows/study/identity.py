"""What makes two runs the same, so that one may go on from the other."""

from pathlib import Path

import amd_networks
import amd_workflows
import tabular
from amd_workflows.bundle import Config
from amd_workflows.data.cache import code_digest, digest, file_digest

# Ids that change where or how fast a run goes, but not its result.
INCIDENTAL = {"config", "bundle_root", "output_dir", "overwrite", "cache_dir", "workers", "scheduler", "_meta_"}


def identity(config: Config, *more: object) -> str:
    """A hash of the settings, the code, and the content of the table, the scans and any weights."""
    settings = {
        name: _content(value)
        for name, value in config.raw.items()
        if name not in INCIDENTAL and isinstance(value, str | int | float | list | dict | Path | None)
    }
    cases = config["cases"]
    scans = [found.key for found in config["scans"].prepared.values()] if cases.has_scans else []
    code = [code_digest(package) for package in (amd_networks, amd_workflows, tabular)]
    return digest(sorted(settings.items()), list(cases.table.index), scans, code, *more)


def _content(value: object) -> object:
    if not isinstance(value, Path):
        return value
    files = [value] if value.is_file() else sorted(value.glob("**/models/*"))
    return [file_digest(file) for file in files]
