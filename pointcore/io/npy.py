"""NumPy arrays: `(N, columns)`, or structured where the attributes need their names."""

from pathlib import Path

import numpy as np

from pointcore.errors import InputError
from pointcore.io import crs, positional, records
from pointcore.io.cloud import PointCloud, Stream


def read(path: Path) -> PointCloud:
    array = np.lib.format.open_memmap(path, "r")  # Never unpickles, and checks the file's length.
    if array.dtype.names:
        return PointCloud.from_records(array.reshape(-1))
    if array.ndim < 2 or array.dtype.kind not in "iuf" or array.shape[-1] > max(array.size**0.5, 16):
        raise InputError(f"it must hold a row of numbers for each point, not {array.dtype} {array.shape}.")
    return positional.to_cloud(list(array.reshape(-1, array.shape[-1]).T))


def write(path: Path, stream: Stream) -> list[str]:
    columns, plain = stream.like.columns(), positional.suffices(stream.like)
    dtype = np.dtype([(name, np.float64 if plain else values.dtype) for name, values in columns.items()])
    with path.open("wb") as file:
        header = {
            "descr": np.lib.format.dtype_to_descr(np.dtype(np.float64) if plain else dtype),
            "fortran_order": False,
            "shape": (stream.count, len(columns)) if plain else (stream.count,),
        }
        np.lib.format.write_array_header_2_0(file, header)
        for chunk in stream.chunks:
            file.write(records.pack(chunk.columns(), dtype))
    return [crs.LOST] * bool(stream.like.crs)
