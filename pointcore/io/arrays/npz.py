"""NumPy archives: one array holds the points, and those with a row for each point are attributes."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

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
# Coordinates shrink by a few times. An archive that grows by more than this, past that size, is a trap.
MOST_GROWTH, ALWAYS_SAFE = 100, 1 << 26


def read(path: Path, given: Sequence[str] | None = None) -> PointCloud:
    arrays, skipped = _arrays(path)
    tables = [
        key for key, array in arrays.items() if array.dtype.names or (array.ndim > 1 and array.shape[-1] > 2)
    ]
    known = [key for word in POINTS for key in tables if meaning(key) == word]
    vectors = {key: array for key, array in arrays.items() if array.ndim == 1 and key not in tables}
    if not known and not given and (axes := axis_names(list(vectors))):
        if len({len(arrays[key]) for key in axes}) > 1:
            raise InputError(f"its arrays {', '.join(axes)} differ in length: save one value for each point.")
        cloud = PointCloud.from_columns((key, arrays.pop(key)) for key in axes)
    elif len(others := known[:1] or [key for key in tables if meaning(key) not in TRIPLES]) == 1:
        cloud = npy.to_cloud(arrays.pop(others[0]), given)
        if not known and arrays:
            cloud.notes += (f"The array {others[0]!r} was taken as the points.",)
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


def _arrays(path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """Returns the arrays by name, and the names of what is pickled, or is no array."""
    arrays, skipped = {}, []
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > max(ALWAYS_SAFE, MOST_GROWTH * path.stat().st_size):
            raise InputError(
                f"it would unpack to {size:,} bytes: if you trust it, unzip it and read the .npy."
            )
        for member in archive.infolist():
            # The library unpacks bzip2 and LZMA without a bound, whatever size they claim.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("NumPy did not compress it: unzip it and read the .npy.")
            key = member.filename.removesuffix(".npy")
            if key == member.filename:
                skipped.append(key)
                continue
            with archive.open(member) as file:
                try:
                    arrays[key] = np.lib.format.read_array(file, allow_pickle=False)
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
