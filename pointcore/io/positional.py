"""Columns without names: x, y, z, and then whatever their values show them to be."""

import numpy as np

from pointcore.errors import InputError
from pointcore.io.cloud import PointCloud
from pointcore.io.names import AXES, COLOUR, NORMAL, find, find_all

UNNAMED = "column_"


def to_cloud(columns: list[np.ndarray], intensity_first: bool = False) -> PointCloud:
    """Three columns of unit vectors are normals, and three of bytes are a colour, after an intensity."""
    if len(columns) < len(AXES):
        raise InputError(f"a point needs three columns, but the rows have {len(columns)}.")
    names = list(AXES)
    while rest := columns[len(names) :]:
        coloured = COLOUR[0] in names
        if NORMAL[0] not in names and _are_normals(rest[:3]):
            names += NORMAL
        elif len(names) == 3 and ((intensity_first and len(rest) != 3) or _is_intensity(rest)):
            names.append("intensity")
        elif not coloured and is_colour(rest[:3]):
            names += COLOUR
        else:
            names.append(f"{UNNAMED}{len(names) + 1}")
    return PointCloud.from_columns(
        (name, values.astype(np.uint8) if name in COLOUR else values)
        for name, values in zip(names, columns, strict=True)
    )


def suffices(cloud: PointCloud) -> bool:
    """Says whether the columns would get their names back from their places and values."""
    columns = cloud.columns()
    return all(values.dtype.kind != "U" for values in columns.values()) and list(columns) == [
        *AXES,
        *to_cloud(list(columns.values())).attributes,
    ]


def scanner_columns(cloud: PointCloud) -> list[str]:
    """Returns the attributes that PTS has a place for, in its order."""
    colour = find_all(cloud.attributes, COLOUR) or []
    colour = colour if is_colour([cloud.attributes[name] for name in colour]) else []
    intensity = find(cloud.attributes, "intensity")
    return [*([intensity] if intensity else []), *colour, *(find_all(cloud.attributes, NORMAL) or [])]


def _is_intensity(rest: list[np.ndarray]) -> bool:
    """Four bytes could also be a colour and a label or an alpha, which have few values."""
    if len(rest) not in (4, 7) or not is_colour(rest[1:4]):
        return False
    return not is_colour(rest[:3]) or len(np.unique(rest[0])) < 2 * len(np.unique(rest[3]))


def _are_normals(columns: list[np.ndarray]) -> bool:
    if len(columns) < 3 or any(values.dtype.kind == "U" for values in columns):
        return False
    lengths = np.linalg.norm(np.array(columns, np.float64), axis=0)
    known = lengths[lengths > 0]
    return known.size > 0 and bool(np.mean(abs(known - 1) < 0.02) > 0.99)


def is_colour(columns: list[np.ndarray]) -> bool:
    return len(columns) == 3 and all(
        values.dtype.kind != "U" and np.isin(values, np.arange(256)).all() for values in columns
    )
