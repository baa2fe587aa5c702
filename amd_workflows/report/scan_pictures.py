"""Pictures of B-scans."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from amd_workflows.report.canvas import Picture, embedded, panels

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


def thumbnail(bscan: np.ndarray, retina: np.ndarray) -> str:
    """An 8-bit B-scan with its ILM and floor, given as shares of its depth. Matplotlib is too slow for hundreds."""
    image, (depth, width) = cv2.cvtColor(bscan, cv2.COLOR_GRAY2BGR), bscan.shape
    for line, colour in zip(retina, (ILM_COLOUR, FLOOR_COLOUR), strict=True):
        points = np.c_[np.linspace(0, width - 1, len(line)), line * depth][np.isfinite(line)].round().astype(np.int32)
        cv2.polylines(image, [points], False, [255 * part for part in to_rgb(colour)[::-1]], 1, cv2.LINE_AA)
    return embedded(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes(), "jpeg")
