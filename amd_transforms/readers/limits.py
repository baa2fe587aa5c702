"""The largest scan that is read. Readers check a header's claim before they allocate anything."""

import math
from collections.abc import Iterable

from amd_transforms.errors import ScanError

MAX_SIDE = 8192
MAX_VOXELS = 1_000_000_000


def check_size(shape: Iterable[int]) -> None:
    sides = [int(side) for side in shape]
    if max(sides) > MAX_SIDE or math.prod(sides) > MAX_VOXELS:
        raise ScanError(
            f"its header claims {' × '.join(map(str, sides))} pixels, past the limit of {MAX_SIDE} a side and "
            f"{MAX_VOXELS:,} in all. The file is probably damaged; export it again."
        )
