"""PLY vertices and their properties."""

from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement

from pointcore.errors import InputError
from pointcore.io.cloud import PointCloud


def read(path: Path) -> PointCloud:
    data = PlyData.read(path)
    if "vertex" not in data:
        raise InputError("it has no vertex element.")
    table = data["vertex"].data
    native = {name: table.dtype[name].newbyteorder("=") for name in table.dtype.names}
    return PointCloud.from_columns([(name, np.array(table[name], dtype)) for name, dtype in native.items()])


def write(path: Path, cloud: PointCloud) -> None:
    columns = {"_".join(name.split()): _storable(name, values) for name, values in cloud.columns().items()}
    table = np.rec.fromarrays(list(columns.values()), [(name, data.dtype) for name, data in columns.items()])
    PlyData([PlyElement.describe(table, "vertex")], byte_order="<").write(path)


def _storable(name: str, values: np.ndarray) -> np.ndarray:
    """Converts the types that PLY lacks, without loss."""
    if values.dtype == np.float16:
        return values.astype(np.float32)
    if values.dtype.kind == "f" or values.dtype.itemsize < 8:
        return values
    for dtype in (np.int32, np.float64):
        if np.array_equal(values.astype(dtype).astype(values.dtype), values):
            return values.astype(dtype)
    raise InputError(f"PLY has no type that holds the 64-bit integers of attribute {name!r}.")
