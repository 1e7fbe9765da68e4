"""NumPy archives: one array holds the points, and those with a row for each point are attributes."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as formats

from pointcore.io import positional
from pointcore.io.arrays import npy
from pointcore.io.cloud import PointCloud, split
from pointcore.io.names import COLOUR, NORMAL, axis_names, meaning
from pointcore.messages.errors import InputError

POINTS = (
    "points",
    "xyz",
    "pointcloud",
    "pos",
    "positions",
    "coord",
    "coords",
    "vertices",
    "pts",
    "pc",
    "pcd",
)
TRIPLES = {
    **dict.fromkeys(("rgb", "color", "colors", "colour", "colours"), COLOUR),
    **dict.fromkeys(("normal", "normals"), NORMAL),
}
# Coordinates shrink by a few times. Above `ALWAYS_SAFE` bytes, more growth than this is a zip bomb.
MOST_GROWTH, ALWAYS_SAFE = 100, 1 << 26
# zipfile unpacks the others, bzip2 and LZMA, without a bound, whatever size they claim.
COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def read(path: Path, given: Sequence[str] | None = None) -> PointCloud:
    arrays, skipped = _arrays(path)
    keys = _keys_of_points(arrays, given)
    if len(keys) > 1:
        if len({len(arrays[key]) for key in keys}) > 1:
            raise InputError(f"its arrays {', '.join(keys)} differ in length: save one value for each point.")
        cloud = PointCloud.from_columns((key, arrays.pop(key)) for key in keys)
    elif keys:
        cloud = npy.to_cloud(arrays.pop(keys[0]), given)
        if meaning(keys[0]) not in POINTS and arrays:
            cloud.notes += (f"The array {keys[0]!r} was taken as the points.",)
    else:
        raise InputError(
            f"it is not clear which of {[*arrays, *skipped]} holds the points: save that as `points`."
        )
    attributes: dict[str, np.ndarray] = {}
    for key, array in arrays.items():
        columns = _columns(key, array, len(cloud))
        if columns and not columns.keys() & {*cloud.columns(), *attributes}:
            attributes |= columns
        else:
            skipped.append(key)
    notes = [f"Skipped arrays that are no attribute of the points: {', '.join(skipped)}."] * bool(skipped)
    return PointCloud(cloud.points, cloud.attributes | attributes, notes=(*cloud.notes, *notes))


def may_hold_cloud(path: Path, given: Sequence[str] | None = None) -> bool:
    """The names and shapes of its arrays are those of points. No values are unpacked."""
    outlines = {}
    with zipfile.ZipFile(path) as archive, npy.quietly():
        for member in archive.infolist():
            if member.filename.endswith(".npy") and member.compress_type in COMPRESSIONS:
                with archive.open(member) as file:
                    outlines[member.filename.removesuffix(".npy")] = _outline(file)
    arrays = [outlines[key] for key in _keys_of_points(outlines, given)]
    return any(array.ndim == 1 or array.dtype.names or npy.is_rows(array) for array in arrays)


def _outline(file: IO[bytes]) -> np.ndarray:
    """Returns an array of the member's shape and type, which takes no memory."""
    is_first_version = formats.read_magic(file) == (1, 0)
    read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    shape, _, kind = read_header(file)
    return np.broadcast_to(np.empty((), kind), shape)


def _keys_of_points(arrays: dict[str, np.ndarray], given: Sequence[str] | None) -> list[str]:
    """Returns the key of the table of points, or those of x, y and z, or none if that is not clear."""
    tables = [
        key for key, array in arrays.items() if array.dtype.names or (array.ndim > 1 and array.shape[-1] > 2)
    ]
    if known := [key for word in POINTS for key in tables if meaning(key) == word]:
        return known[:1]
    vectors = [key for key, array in arrays.items() if array.ndim == 1 and key not in tables]
    if not given and (axes := axis_names(vectors)):
        return axes
    others = [key for key in tables if meaning(key) not in TRIPLES]
    return others if len(others) == 1 else []


def _arrays(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """Returns the arrays by name, and the names of what is pickled, or is no array."""
    arrays, skipped = {}, []
    with zipfile.ZipFile(path) as archive, npy.quietly():
        size = sum(member.file_size for member in archive.infolist())
        if size > max(ALWAYS_SAFE, MOST_GROWTH * path.stat().st_size):
            raise InputError(
                f"it would unpack to {size:,} bytes: if you trust it, unzip it and read the .npy."
            )
        for member in archive.infolist():
            if member.compress_type not in COMPRESSIONS:
                raise InputError("NumPy did not compress it: unzip it and read the .npy.")
            key = member.filename.removesuffix(".npy")
            if key == member.filename:
                skipped.append(key)
                continue
            with archive.open(member) as file:
                try:
                    arrays[key] = formats.read_array(file, allow_pickle=False)
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
                    skipped.append(key)
    return arrays, skipped


def _columns(key: str, array: np.ndarray, count: int) -> dict[str, np.ndarray]:
    if array.ndim not in (1, 2) or len(array) != count or array.dtype.kind not in "biufU":
        return {}
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.shape[1:] == (3,) and (names := TRIPLES.get(meaning(key))):
        colour = names == COLOUR and positional.are_bytes(list(array.T))
        return dict(zip(names, array.T.astype(np.uint8) if colour else array.T, strict=True))
    return dict(split(key, array.ravel() if array.size == count else array))
