"""Reading and writing point clouds. The format follows the file's extension."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pointcore.files import atomic
from pointcore.files.atomic import PathLike
from pointcore.io import crs, e57, las, meshes, pcd, ply, positional, recognising
from pointcore.io.arrays import npy, npz, sweep
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.lost import Lost
from pointcore.io.names import axis_names
from pointcore.io.precision import holds
from pointcore.io.text import pts, ptx, reader, writer
from pointcore.messages.errors import InputError

LAS = (".las", ".laz")
TEXT = (".csv", ".pts", ".pwn", ".txt", ".xyz")
# These formats may lack names for their columns, so their readers take the user's.
NAMEABLE: dict[str, Callable[..., PointCloud]] = {
    **dict.fromkeys((*TEXT, ".asc", *reader.FIXED), reader.read),
    **{".npy": npy.read, ".npz": npz.read, ".bin": sweep.read},
}
READERS: dict[str, Callable[[Path], PointCloud]] = {
    **{".las": las.read, ".laz": las.read, ".ply": ply.read, ".pcd": pcd.read},
    **NAMEABLE,
    **{".e57": e57.read, ".ptx": ptx.read},
    **dict.fromkeys((".glb", ".obj", ".off", ".stl"), meshes.read),
}
WRITERS: dict[str, Callable[[Path, Stream], Lost]] = {
    **{".las": las.write, ".laz": las.write, ".ply": ply.write, ".pcd": pcd.write, ".npy": npy.write},
    **dict.fromkeys(TEXT, writer.write),
    ".pts": pts.write,
}
RECOGNISERS: dict[str, Callable[[Path], bool]] = {
    **dict.fromkeys((".las", ".laz"), recognising.is_las),
    **{".ply": recognising.is_ply, ".pcd": recognising.is_pcd, ".npy": recognising.is_npy},
    **dict.fromkeys(TEXT, recognising.is_table),
}


def read(path: PathLike, columns: Sequence[str] | None = None) -> PointCloud:
    """Returns every row of a file, invalid ones included. A mesh gives its vertices and `faces`.

    Args:
        columns: Names for the columns of text, NPY, NPZ or BIN, from the left, such as
            `["id", "y", "x", "z"]`. They replace those of a header. BIN needs one for every column.
    """
    path = Path(path)
    with reading(path), np.errstate(all="ignore"):  # Any number may be infinite or NaN.
        suffix = _suffix(path, READERS)
        if columns is None:
            return READERS[suffix](path)
        if suffix not in NAMEABLE:
            raise InputError(f"{suffix} names its own columns: leave out --columns.")
        return NAMEABLE[suffix](path, _checked(columns))


def read_head(path: Path) -> las.Head | None:
    """Returns what a LAS or LAZ file says of itself, and None for any other format."""
    if path.suffix.lower() not in LAS:
        return None
    with reading(path), np.errstate(all="ignore"):
        return las.read_head(path)


def read_chunks(path: Path, columns: Sequence[str] | None = None) -> Iterator[PointCloud]:
    """Yields the rows of LAS or LAZ a few at a time, and those of any other format at once."""
    if path.suffix.lower() not in LAS:
        yield read(path, columns)
        return
    with reading(path):
        yield from las.read_chunks(path)


def holds_cloud(path: PathLike) -> bool:
    """Says, from its head alone, whether a file is a cloud of the kind that `write` would put there."""
    path = Path(path)
    try:
        with reading(path):
            return RECOGNISERS[_suffix(path, RECOGNISERS)](path)
    except InputError:
        return False


def is_other_data(path: PathLike, columns: Sequence[str] | None = None) -> bool:
    """Says, from its head alone, whether a BIN or NPZ plainly holds something else, such as model weights.

    A file of any other extension does not, nor does one that cannot be opened: `read` says what is wrong.
    """
    path = Path(path)
    may_hold_cloud = {".bin": sweep.may_hold_cloud, ".npz": npz.may_hold_cloud}.get(path.suffix.lower())
    try:
        with reading(path):
            return may_hold_cloud is not None and not may_hold_cloud(path, columns)
    except InputError:
        return False


def write(path: PathLike, cloud: PointCloud | Stream) -> Lost:
    """Writes a cloud, whole or not at all, and returns the names of what the format cannot hold."""
    check_writable(path)
    stream = cloud if isinstance(cloud, Stream) else Stream.of(cloud)
    with atomic.replacing(path) as draft:
        lost = WRITERS[Path(path).suffix.lower()](draft, stream)
    notes = [*_rounded(stream.like, lost), *lost.notes]
    return Lost([*lost, *_unplaced(stream.like, Path(path).suffix.lower())], notes)


def check_writable(path: PathLike) -> None:
    try:
        _suffix(Path(path), WRITERS)
    except InputError as error:
        raise InputError(f"Cannot write {path}: {error}") from None
    atomic.check_writable(path)


def names_its_columns(path: PathLike, cloud: PointCloud) -> bool:
    """Says whether this cloud's file will have named fields, so that one more would disturb no reader."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return not npy.is_plain(cloud)
    return suffix != ".pts" and (suffix not in (".pwn", ".txt", ".xyz") or not positional.suffices(cloud))


def output_suffix(path: Path, kept: Collection[str] = WRITERS) -> str:
    """Returns the extension for a cloud made from this file: its own, if that is one to be kept."""
    return path.suffix if path.suffix.lower() in kept else ".ply"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports whatever a format's library raises as one line that names the file."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: {'it is a folder' if path.is_dir() else 'no such file'}.")
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"Cannot read {path}: it does not fit in memory. Split it, or check that it is not damaged."
        ) from error
    except BaseException as error:
        # A panic in a Rust library is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        # It may quote a damaged file, whose control characters would break the line.
        cause = "".join(each if each.isprintable() else repr(each)[1:-1] for each in cause)
        if not isinstance(error, InputError | OSError):
            cause = f"{cause.rstrip('.')}. If it is damaged, correct it or export it again."
        raise InputError(f"Cannot read {path}: {cause}") from error


def _checked(columns: Sequence[str]) -> list[str]:
    names = [str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns)]
    if len(set(filled := positional.filled(names))) < len(names) or not axis_names(filled):
        raise InputError(f"--columns={','.join(names)} must have x, y and z, and each name once.")
    return names


def _rounded(cloud: PointCloud, lost: Lost) -> list[str]:
    """No format keeps the digits of a long double."""
    return [
        f"{name!r} is written as float64, rounded."
        for name, values in cloud.attributes.items()
        if values.dtype.char == "g" and name not in lost and not holds("f8", values)
    ]


def _unplaced(cloud: PointCloud, suffix: str) -> list[str]:
    """Returns what the cloud has besides its columns, and the format has no place for."""
    has_crs = bool(cloud.crs) and not crs.is_local(cloud.crs)
    extras = (
        (crs.LOST, has_crs, (".las", ".laz", ".ply") if crs.as_crs(cloud.crs) else ()),
        ("the viewpoint", cloud.viewpoint is not None, (".pcd",)),
        ("the no-data values", bool(cloud.no_data), (".las", ".laz")),
        ("the faces", cloud.faces is not None, ()),
    )
    return [name for name, present, formats in extras if present and suffix not in formats]


def _suffix(path: Path, formats: Mapping[str, object]) -> str:
    if path.suffix.lower() not in formats:
        raise InputError(f"the extension must be one of {', '.join(formats)}.")
    return path.suffix.lower()
