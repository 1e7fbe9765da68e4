"""Reading and writing point clouds. The format follows the file's extension."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError
from pointcore.io import crs, e57, las, mesh_files, npy, pcd, ply, positional, text, text_writer
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.lost import Lost

TEXT = (".csv", ".pts", ".pwn", ".txt", ".xyz")
READERS: dict[str, Callable[[Path], PointCloud]] = {
    **{".las": las.read, ".laz": las.read, ".ply": ply.read, ".pcd": pcd.read, ".npy": npy.read},
    **dict.fromkeys(TEXT, text.read),
    ".e57": e57.read,
    **dict.fromkeys((".glb", ".obj", ".off", ".stl"), mesh_files.read),
}
WRITERS: dict[str, Callable[[Path, Stream], list[str]]] = {
    **{".las": las.write, ".laz": las.write, ".ply": ply.write, ".pcd": pcd.write, ".npy": npy.write},
    **dict.fromkeys(TEXT, text_writer.write),
}


def read(path: PathLike) -> PointCloud:
    """Returns every row of a file, invalid ones included. A mesh gives its vertices and `faces`."""
    path = Path(path)
    with reading(path):
        return READERS[_suffix(path, READERS)](path)


def write(path: PathLike, cloud: PointCloud | Stream) -> Lost:
    """Writes a cloud, whole or not at all, and returns the names of what the format cannot hold."""
    check_writable(path)
    stream = cloud if isinstance(cloud, Stream) else Stream.of(cloud)
    with atomic.replacing(path) as draft:
        lost = WRITERS[Path(path).suffix.lower()](draft, stream)
    names = [*lost, *_unplaced(stream.like, Path(path).suffix.lower())]
    return Lost(dict.fromkeys(names), getattr(lost, "notes", ()))


def check_writable(path: PathLike) -> None:
    try:
        _suffix(Path(path), WRITERS)
    except InputError as error:
        raise InputError(f"Cannot write {path}: {error}") from None
    atomic.check_writable(path)


def names_its_columns(path: PathLike, cloud: PointCloud) -> bool:
    """Says whether this cloud's file will have named fields, so that one more would disturb no reader."""
    suffix = Path(path).suffix.lower()
    return suffix != ".pts" and (
        suffix not in (".npy", ".pwn", ".txt", ".xyz") or not positional.suffices(cloud)
    )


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
        raise InputError(f"Cannot read {path}: {cause}") from error


def _unplaced(cloud: PointCloud, suffix: str) -> list[str]:
    """Returns what the cloud has besides its columns, and the format has no place for."""
    extras = (
        (crs.LOST, bool(cloud.crs), (".las", ".laz", ".ply")),
        ("the viewpoint", cloud.viewpoint is not None, (".pcd",)),
        ("the no-data values", bool(cloud.no_data), (".las", ".laz")),
        ("the faces", cloud.faces is not None, ()),
    )
    return [name for name, present, formats in extras if present and suffix not in formats]


def _suffix(path: Path, formats: Mapping[str, object]) -> str:
    if path.suffix.lower() not in formats:
        raise InputError(f"the extension must be one of {', '.join(formats)}.")
    return path.suffix.lower()
