"""Pictures of B-scans."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from amd_workflows.report.canvas import Picture, panels

ILM_COLOUR, FLOOR_COLOUR = "#ffd23f", "#4cc9f0"


def _show(ax: Axes, bscan: np.ndarray, title: str) -> None:
    ax.imshow(bscan.astype(np.float32), cmap="gray", extent=(0, 1, 1, 0), aspect="auto")
    ax.set(title=title, xlim=(0, 1), ylim=(1, 0))
    ax.axis("off")


def before_and_after(path: Path) -> Picture:
    picture = Picture(
        "Central B-scans. Top: as read, with the detected ILM (yellow) and the lower end of the bright tissue (blue). "
        "Bottom: as the network sees them."
    )
    with np.load(path) as samples:
        rows = samples["rows"]
        with panels(picture, 2 * len(rows), size=(2.6, 2.1), columns=len(rows), form="jpeg") as axes:
            for row, before, after in zip(rows, axes, axes[len(rows) :], strict=False):
                _show(before, samples[f"before_{row}"], f"Row {row}")
                for line, colour in zip(samples[f"retina_{row}"], (ILM_COLOUR, FLOOR_COLOUR), strict=True):
                    before.plot(np.linspace(0, 1, len(line)), line, color=colour, linewidth=0.7)
                _show(after, samples[f"after_{row}"], "")
    return picture
