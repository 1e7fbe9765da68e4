"""Prepared training data, kept on disk so that it is made once and read as batches need it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.progress import progress_bar

FORMAT_VERSION = 1
MOST_THREADS = 8
CHUNK_BYTES = 1 << 14


def cached(
    settings: object,
    files: Iterable[Path],
    count: int,
    prepare: Callable[[int], Sequence[Mapping[str, np.ndarray]]],
    cache_dir: PathLike | None,
) -> Path:
    """Returns an HDF5 file with the rows that `prepare` gives for each of `count` shapes, by key.

    It is made anew when `settings` or any of the `files` change.
    """
    stats = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    fingerprint = hashlib.sha256(repr((FORMAT_VERSION, settings, stats)).encode()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(cache_dir or home / "gcnma-pcgat") / f"{fingerprint}.h5"
    if path.exists():
        return path
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        with (
            atomic.replacing(path) as draft,
            h5py.File(draft, "w") as file,
            progress_bar("Preparing data", count, "shape", leave=False) as bar,
        ):
            for groups in pool.map(prepare, range(count)):
                for group in groups:
                    for key, rows in group.items():
                        _append(file, key, rows)
                bar.update()
    finally:
        pool.shutdown(cancel_futures=True)
    return path


def _append(file: h5py.File, key: str, rows: np.ndarray) -> None:
    if key not in file:
        row = rows.shape[1:]
        chunk = (max(CHUNK_BYTES // rows[0].nbytes, 1), *row)
        file.create_dataset(key, (0, *row), rows.dtype, maxshape=(None, *row), chunks=chunk)
    array = file[key]
    array.resize(len(array) + len(rows), axis=0)
    array[-len(rows) :] = rows
