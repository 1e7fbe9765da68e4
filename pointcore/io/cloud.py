"""A cloud as files hold it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pointcore.io.crs import is_local
from pointcore.io.names import AXES, axis_names, axis_notes
from pointcore.messages.errors import InputError

# A format may round this many times coarser than `Stream.resolution`, to keep something else.
SLACK = 8
# NumPy pads all of a column's text to its longest cell. Past this length, Python strings are used.
LONGEST_PADDED = 64
# Files have no booleans, and floats of 32 or 64 bits only.
STORED_AS = {"?": np.uint8, "e": np.float32, "g": np.float64}


def as_points(points: Any) -> np.ndarray:
    """Returns an `(N, 3)` float64 array."""
    try:
        array = np.asarray(points).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError("`points` must be an array of real numbers, of shape (N, 3).") from error
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"`points` must have shape (N, 3), not {array.shape}.")
    return array


def is_text(values: np.ndarray) -> bool:
    """Says whether an attribute holds text: of fixed width, or as Python strings where one is very long."""
    return values.dtype.kind in "UO"


def as_text(cells: Sequence[str]) -> np.ndarray:
    longest = max(map(len, cells), default=0)
    return np.array(cells, f"U{max(longest, 1)}" if longest <= LONGEST_PADDED else object)


def _is_attribute(values: np.ndarray) -> bool:
    if values.dtype.kind == "O":
        return all(issubclass(kind, str) for kind in set(map(type, values)))
    return values.dtype.kind in "biufU"


@dataclass
class PointCloud:
    """Points, with what each carries.

    Attributes:
        points: `(N, 3)` float64.
        attributes: `(N,)` arrays of numbers or text, by name.
        crs: The coordinate system, as a `pyproj.CRS`, where the file states one.
        faces: `(F, 3)` rows of `points`, where those are the vertices of a mesh.
        las_header: A LAS file's header, whose grid, point format and records a LAS output keeps.
        viewpoint: `(7,)` the sensor's position x, y, z and its rotation as a quaternion w, x, y, z.
        no_data: By attribute, the value that stands for no measurement.
        notes: What reading the file assumed, skipped or renamed, a sentence each.
    """

    points: np.ndarray
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    crs: Any = None
    faces: np.ndarray | None = None
    las_header: Any = None
    viewpoint: np.ndarray | None = None
    no_data: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.points = as_points(self.points)
        self.attributes = {name: np.asarray(values) for name, values in self.attributes.items()}
        for name, values in self.attributes.items():
            if name in AXES or values.shape != (len(self),) or not _is_attribute(values):
                raise InputError(f"Attribute {name!r} must be one value per point, and not a coordinate.")
            if values.dtype.kind == "U" and values.itemsize > np.dtype(("U", LONGEST_PADDED)).itemsize:
                self.attributes[name] = as_text(values.tolist())
        if self.faces is not None and not 0 <= self.faces.min() <= self.faces.max() < len(self):
            raise InputError(f"A face names a vertex that is not among the {len(self)}.")

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def from_columns(cls, columns: Iterable[tuple[str, np.ndarray]], **fields: Any) -> "PointCloud":
        """Takes the coordinates by name, and the other columns as attributes."""
        pairs = list(columns)
        names = [name for name, _ in pairs]
        axes = axis_names(names)
        if axes is None or len(set(names)) < len(names):
            raise InputError(f"it needs x, y and z, and each column once, but has {', '.join(names)}.")
        table = {name: np.array(values, values.dtype.newbyteorder("=")) for name, values in pairs}
        fields["notes"] = (*axis_notes(axes), *fields.get("notes", ()))
        return cls(np.stack([table.pop(axis) for axis in axes], axis=1), table, **fields)

    @staticmethod
    def joined(clouds: Sequence["PointCloud"]) -> "PointCloud":
        """Returns the rows of clouds that have the same attributes, with all else from the first."""
        first = clouds[0]
        if len(clouds) == 1:
            return first
        attributes = {
            name: np.concatenate([each.attributes[name] for each in clouds]) for name in first.attributes
        }
        return replace(
            first, points=np.concatenate([each.points for each in clouds]), attributes=attributes, faces=None
        )

    def columns(self) -> dict[str, np.ndarray]:
        """Returns the coordinates and attributes, in types that files have."""
        table = {**dict(zip(AXES, self.points.T, strict=True)), **self.attributes}
        return {
            name: data.astype(STORED_AS.get(data.dtype.char, data.dtype), copy=False)
            for name, data in table.items()
        }

    def numbers(self) -> dict[str, np.ndarray]:
        """Returns the attributes that are not text."""
        return {name: data for name, data in self.columns().items() if name not in AXES and not is_text(data)}

    def with_crs(self, stated: Any) -> "PointCloud":
        """Returns the cloud in the coordinate system that a user stated, if that is one."""
        if not stated or is_local(stated):
            return self
        is_other = self.crs and self.crs != stated
        notes = (
            [f"Took {stated.name} from --crs, in place of the file's {self.crs.name}."] if is_other else []
        )
        return replace(self, crs=stated, notes=(*self.notes, *notes))

    def take(self, rows: np.ndarray) -> "PointCloud":
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return replace(self, points=self.points[rows], attributes=attributes, faces=None)


def split(name: str, values: np.ndarray) -> list[tuple[str, np.ndarray]]:
    return [(name, values)] if values.ndim == 1 else [(f"{name}_{n}", v) for n, v in enumerate(values.T)]


@dataclass
class Stream:
    """A cloud to write, whose points need never all be in memory.

    Attributes:
        like: A cloud with the chunks' attributes, types and range of values.
        chunks: The points, in turn.
        count: Points in all the chunks.
        margin: How far along each axis they may lie outside the bounds of `like`.
        resolution: Along each axis, a step fine enough that rounding to it does not show.
    """

    like: PointCloud
    chunks: Iterable[PointCloud]
    count: int
    margin: np.ndarray = field(default_factory=lambda: np.zeros(3))
    resolution: np.ndarray = field(default_factory=lambda: np.full(3, math.inf))

    @classmethod
    def of(cls, cloud: PointCloud) -> "Stream":
        return cls(cloud, [cloud], len(cloud))
