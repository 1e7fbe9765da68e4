"""NumPy arrays: `(N, columns)`, or structured where the attributes need their names."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from pointcore.io import positional, records, renaming
from pointcore.io.cloud import LONGEST_PADDED, PointCloud, Stream, split
from pointcore.io.lost import Lost
from pointcore.io.names import axis_names
from pointcore.io.precision import EXACT
from pointcore.messages.errors import InputError

# An array with more columns than this, and than rows, is taken for one that is transposed.
WIDEST = 16
# Each row is padded to the longest text, which may cost this many characters in all.
MOST_PADDING = 1 << 24
LONGEST_HEADER = 1 << 18


def read(path: Path, given: Sequence[str] | None = None) -> PointCloud:
    return to_cloud(mapped(path), given)


def mapped(path: Path) -> np.ndarray:
    """Reads the header alone. It never unpickles, and checks the file's length."""
    with path.open("rb") as file:  # NumPy makes room for the header before it checks the stated length.
        major, _ = np.lib.format.read_magic(file)
        if major > 1 and int.from_bytes(file.read(4), "little") > LONGEST_HEADER:
            raise InputError("its header is damaged, or too long. Copy or save it again.")
    with quietly():
        return np.lib.format.open_memmap(path, "r", max_header_size=LONGEST_HEADER)


def quietly() -> AbstractContextManager[object]:
    """NumPy parses a header as Python source, and prints warnings about an old or damaged one."""
    return warnings.catch_warnings(action="ignore")


def to_cloud(array: np.ndarray, given: Sequence[str] | None = None) -> PointCloud:
    if array.dtype.names:
        pairs = _fields(array)
        own = [name for name, _ in pairs]
        if not (given or axis_names(own)):
            raise InputError(
                f"its fields {', '.join(own)} do not say which are x, y and z: {positional.REMEDY}."
            )
        names = positional.given_names(given or (), own)
        return PointCloud.from_columns(zip(names, (values for _, values in pairs), strict=True))
    if not is_rows(array):
        raise InputError(f"it must hold a row of numbers for each point, not {array.dtype} {array.shape}.")
    return positional.to_cloud(list(array.reshape(-1, array.shape[-1]).T), given)


def is_rows(array: np.ndarray) -> bool:
    return array.ndim > 1 and array.dtype.kind in "iuf" and array.shape[-1] <= max(array.size**0.5, WIDEST)


def _fields(array: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Returns the columns of a structured array. A field of several values gives one for each."""
    return [pair for name in array.dtype.names or () for pair in split(name, array.reshape(-1)[name])]


def is_plain(cloud: PointCloud) -> bool:
    """Says whether one array of float64 holds the cloud, with no loss of a name or a digit."""
    columns = cloud.columns().values()
    return (
        len(columns) <= WIDEST
        and positional.suffices(cloud)
        and all(values.dtype.kind == "f" or (abs(values.astype(float)) < EXACT).all() for values in columns)
    )


def write(path: Path, stream: Stream) -> Lost:
    plain, types = is_plain(stream.like), {}
    widest_text = max(LONGEST_PADDED, MOST_PADDING // max(stream.count, 1))
    for name, values in stream.like.columns().items():
        if values.dtype.kind != "O":
            types[name] = np.dtype(np.float64) if plain else values.dtype
        elif (longest := max(map(len, values), default=0)) <= widest_text:
            types[name] = np.dtype(("U", max(longest, 1)))
    names = renaming.distinct(dict(zip(types, positional.filled(list(types)), strict=True)))
    dtype = np.dtype([(names[name], kind) for name, kind in types.items()])
    with path.open("wb") as file:
        header = {
            "descr": dtype[0].str
            if plain
            else [(_Escaped(name), dtype[name].str) for name in names.values()],
            "fortran_order": False,
            "shape": (stream.count, len(types)) if plain else (stream.count,),
        }
        np.lib.format.write_array_header_2_0(file, header)
        for table in map(PointCloud.columns, stream.chunks):
            file.write(records.pack({name: table[name] for name in types}, dtype))
    lost = [name for name in stream.like.attributes if name not in types]
    notes = [f"NPY would pad every row of {name!r} to its longest text: CSV holds it." for name in lost]
    return Lost(lost, renaming.renamed(names) + notes)


class _Escaped(str):
    """A header is Python source in Latin-1, so other letters go in as escapes."""

    def __repr__(self) -> str:
        return ascii(str(self))
