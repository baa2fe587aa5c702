"""MetaImage and NRRD, through ITK."""

import re
from pathlib import Path

from amd_transforms.readers.axes import arrange_volume
from amd_transforms.readers.limits import check_size
from amd_transforms.scan import Scan

DATA_FILE = re.compile(r"^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", re.MULTILINE)


def detached_data(header: Path) -> list[Path]:
    """The pixel files of a .mhd or .nhdr header: the one it names, or all beside it where it gives a list."""
    named = [header.parent / name for name in DATA_FILE.findall(header.read_text(encoding="latin-1"))]
    return [file for file in named if file.is_file()] or sorted(f for f in header.parent.iterdir() if f.is_file())


def read_itk(path: Path, axes: str | None) -> Scan:
    import itk  # takes seconds, so only these formats pay for it

    io = (itk.MetaImageIO if path.suffix.lower() in (".mha", ".mhd") else itk.NrrdImageIO).New()
    io.SetFileName(str(path))
    io.ReadImageInformation()
    check_size([io.GetNumberOfComponents(), *(io.GetDimensions(axis) for axis in range(io.GetNumberOfDimensions()))])
    image = itk.imread(str(path), imageio=io)
    # ITK hands NumPy its axes in reverse.
    return arrange_volume(itk.array_from_image(image).T, tuple(image.GetSpacing()), axes)
