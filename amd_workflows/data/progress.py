"""Progress bars, and work spread over threads."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def progress(items: Iterable | None, what: str, total: int | None = None) -> tqdm:
    return tqdm(items, desc=what, total=total, delay=1, mininterval=1 if sys.stderr.isatty() else 30, smoothing=0.1)


def in_threads(work: Callable[[Item], Result], items: Collection[Item], what: str) -> Iterator[Result]:
    """Results in order, with few in memory at once. Decoding and filtering images release Python's lock."""
    pool = Parallel(n_jobs=-1, prefer="threads", return_as="generator", batch_size=1)
    yield from progress(pool(delayed(work)(item) for item in items), what, len(items))
