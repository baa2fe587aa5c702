"""A cache of arrays, named by the content and settings that made them."""

import hashlib
import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import IO

import numpy as np


def digest(*parts: object) -> str:
    """A hash of arrays by their content, and of anything else by its `repr`."""
    total = hashlib.sha256()
    for part in parts:
        total.update(repr((part.shape, part.dtype) if isinstance(part, np.ndarray) else part).encode())
        if isinstance(part, np.ndarray):
            total.update(np.ascontiguousarray(part).data)
    return total.hexdigest()[:40]


def file_digest(path: Path) -> str:
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _file_digest(path: Path, *_version: int) -> str:
    """Remembered within a process, for an export that serves many rows."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(package: ModuleType) -> str:
    """A hash of a package's source, so that an upgrade never meets an entry that older code made."""
    return digest(*(file.read_bytes() for file in sorted(Path(package.__path__[0]).rglob("*.py"))))


class Cache:
    """Entries appear whole or not at all, so runs may share a folder or be killed. A damaged entry counts as absent.

    The folder holds pictures of patients' retinas, so only its owner may open it.
    """

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(folder or os.environ.get("AMD_OCT_CACHE") or Path.home() / ".cache" / "amd-oct").absolute()

    def array(self, key: str) -> np.ndarray | None:
        """Mapped from disk, so that a single B-scan costs only its own bytes."""
        try:
            return np.load(self._path(key, "npy"), mmap_mode="r")
        except (OSError, ValueError, EOFError):
            return None

    def record(self, key: str) -> dict[str, np.ndarray] | None:
        try:
            with self._path(key, "npz").open("rb") as file:
                return dict(np.load(file))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def put_array(self, key: str, array: np.ndarray) -> None:
        self.write(self._path(key, "npy"), lambda file: np.save(file, array))

    def put_record(self, key: str, record: dict) -> None:
        self.write(self._path(key, "npz"), lambda file: np.savez(file, **record))

    def contents(self, files: Sequence[Path]) -> list[str]:
        """The files' digests, which are kept for as long as the file system shows no change in them."""
        states = [
            (file.absolute(), s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
            for file in files
            for s in [file.stat()]
        ]
        if record := self.record(key := digest(states)):
            return record["digests"].tolist()
        # A file this fresh could change again within the clock's resolution.
        settled = all(time.time_ns() - max(state[3:]) > 3e9 for state in states)
        digests = [file_digest(file) for file in files]
        if settled:
            self.put_record(key, {"digests": digests})
        return digests

    def _path(self, key: str, suffix: str) -> Path:
        return self.folder / key[:2] / f"{key}.{suffix}"

    def write(self, path: Path, write: Callable[[IO[bytes]], None]) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with (partial := Path(scratch) / path.name).open("wb") as file:
                write(file)
            partial.replace(path)
