"""Prepared training data, kept on disk so that it is made once and read as batches need it."""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pointcore.files import atomic, hdf5
from pointcore.files.atomic import PathLike
from pointcore.files.user_cache import cache_folder
from pointcore.messages.progress import progress_bar

FORMAT_VERSION = 2
MOST_THREADS = 8
CHECKSUM_BYTES, BLOCK_BYTES = 4, 1 << 22


def cached(
    settings: object,
    files: Iterable[Path],
    count: int,
    prepare: Callable[[int], Sequence[Mapping[str, np.ndarray]]],
    cache_dir: PathLike | None,
) -> Path:
    """Returns an HDF5 file with the rows that `prepare` gives for each of `count` shapes, by key.

    It is made anew when `settings` or any of the `files` change, or when it is damaged.
    """
    stats = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    fingerprint = hashlib.sha256(repr((FORMAT_VERSION, settings, stats)).encode()).hexdigest()[:16]
    path = Path(cache_dir or cache_folder()) / f"{fingerprint}.h5"
    if _is_whole(path):
        return path
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        with atomic.replacing(path) as draft:
            with (
                hdf5.writing(draft) as file,
                progress_bar("Preparing data", count, "shape", leave=False) as bar,
            ):
                for groups in pool.map(prepare, range(count)):
                    for group in groups:
                        for key, rows in group.items():
                            file.append(key, rows)
                    bar.update()
            checksum = _checksum(draft, draft.stat().st_size)
            with draft.open("ab") as ending:  # HDF5 ignores what follows its own end.
                ending.write(checksum)
    finally:
        pool.shutdown(cancel_futures=True)
    return path


def _is_whole(path: Path) -> bool:
    if not path.is_file() or (size := path.stat().st_size - CHECKSUM_BYTES) < 0:
        return False
    with path.open("rb") as file:
        file.seek(size)
        return file.read() == _checksum(path, size)


def _checksum(path: Path, size: int) -> bytes:
    total = 1
    with path.open("rb") as file:
        while block := file.read(min(BLOCK_BYTES, size - file.tell())):
            total = zlib.crc32(block, total)
    return total.to_bytes(CHECKSUM_BYTES)
