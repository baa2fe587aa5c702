"""The base of the `...d` wrappers, which apply a transform to entries of a MONAI data dictionary."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

from monai.config import KeysCollection
from monai.transforms import MapTransform


class Keyed(MapTransform):
    """Applies `wraps(**settings)` to each of `keys`."""

    wraps: ClassVar[Callable[..., Callable[[Any], Any]]]

    def __init__(self, keys: KeysCollection = "image", *, allow_missing_keys: bool = False, **settings: Any) -> None:
        super().__init__(keys, allow_missing_keys)
        self.transform = type(self).wraps(**settings)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.transform(data[key]) for key in self.key_iterator(data)}}
