"""The base of the `...d` wrappers, which apply a transform to entries of a MONAI data dictionary."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
from monai.config import KeysCollection
from monai.transforms import MapTransform


class Keyed(MapTransform):
    """Applies `wraps(**settings)` to each of `keys`."""

    wraps: ClassVar[Callable[..., Callable[..., Any]]]

    def __init__(self, keys: KeysCollection = "image", *, allow_missing_keys: bool = False, **settings: Any) -> None:
        super().__init__(keys, allow_missing_keys)
        self.transform = type(self).wraps(**settings)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.transform(data[key]) for key in self.key_iterator(data)}}


class Measuring(Keyed):
    """Leaves its key as it is, and adds the result to the dictionary's `measures` under `name`."""

    def __init__(self, keys: KeysCollection = "image", *, name: str, **settings: Any) -> None:
        super().__init__(keys, **settings)
        self.name = name

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, "measures": {**data.get("measures", {}), self.name: self.transform(data[self.keys[0]])}}


def as_record(measures: Mapping[str, float]) -> np.ndarray:
    """Named measures as a structured array of one row."""
    return np.array([tuple(measures.values())], [(name, float) for name in measures])
