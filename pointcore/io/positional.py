"""Columns without names: the user's names for them, or x, y, z and whatever their values show them to be."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.leading_column import may_precede_x
from pointcore.io.names import AXES, COLOUR, NORMAL, find_all
from pointcore.io.precision import is_whole
from pointcore.messages.errors import InputError

UNNAMED = "column_"
REMEDY = "name the columns in order, as in --columns=id,y,x,z"
# LAS's standard classes and return numbers go this high.
TOP_CLASS, TOP_RETURN = 31, 15


def to_cloud(columns: list[np.ndarray], given: Sequence[str] | None = None) -> PointCloud:
    """Names the columns as the user did, or else by a guess."""
    if given:
        return named(given_names(given, [""] * len(columns)), columns)
    names = guess(columns)
    return replace(named(names, columns), notes=guessed(names))


def named(names: Sequence[str], columns: Sequence[np.ndarray]) -> PointCloud:
    """A colour whose values all fit in a byte is taken for 8-bit."""
    cloud = PointCloud.from_columns(zip(names, columns, strict=True))
    channels = find_all(cloud.attributes, COLOUR) or []
    if are_bytes([cloud.attributes[name] for name in channels]):
        cloud.attributes |= {name: cloud.attributes[name].astype(np.uint8) for name in channels}
    return cloud


def given_names(given: Sequence[str], own: Sequence[str]) -> list[str]:
    """Lays the user's names over the file's own, from the left."""
    if len(given) > len(own):
        raise InputError(f"--columns names {len(given)} columns, but the rows have {len(own)}.")
    return filled([*given, *own[len(given) :]])


def filled(names: Sequence[str]) -> list[str]:
    return [name or f"{UNNAMED}{number + 1}" for number, name in enumerate(names)]


def guessed(names: Sequence[str]) -> tuple[str, ...]:
    """Returns the note that tells of a guess, unless there was nothing to choose."""
    return () if tuple(names) == AXES else (f"The columns were taken as {','.join(names)}.",)


def guess(columns: list[np.ndarray], first: int = 0, scanner: bool = False) -> list[str]:
    """Three columns of unit vectors are normals, and three of bytes are a colour, after an intensity.

    Args:
        first: The number of columns of text before x.
        scanner: The format puts x first, and an intensity after z.
    """
    if len(columns) < first + len(AXES):
        raise InputError(f"a point needs three columns, but the rows have {len(columns) - first}.")
    columns, names = columns[first:], list(AXES)
    while rest := columns[len(names) :]:
        if NORMAL[0] not in names and _are_normals(rest[:3]):
            names += NORMAL
        elif len(names) == 3 and ((scanner and len(rest) != 3) or _is_intensity(rest)):
            names.append("intensity")
        elif COLOUR[0] not in names and (are_bytes if scanner else _is_colour)(rest[:3]):
            names += COLOUR
        else:
            names.append("")
    fourth_may_be_z = not scanner and names[3:4] in ([""], ["intensity"])
    if fourth_may_be_z and not any(map(is_text, columns[:4])) and may_precede_x(columns[:4]):
        raise InputError(f"column {first + 1} may be x, or may number the rows or be a time: {REMEDY}.")
    return filled([""] * first + names)


def suffices(cloud: PointCloud) -> bool:
    """Says whether the columns would get their names back from their places and values."""
    if not len(cloud):
        return not cloud.attributes
    columns = cloud.columns()
    try:
        return not any(map(is_text, columns.values())) and list(columns) == guess(list(columns.values()))
    except InputError:
        return False


def are_bytes(columns: list[np.ndarray]) -> bool:
    return len(columns) == 3 and all(
        not is_text(values) and ((values >= 0) & (values <= 255)).all() and is_whole(values)
        for values in columns
    )


def _is_colour(columns: list[np.ndarray]) -> bool:
    """Return numbers and classes are bytes too, but small, and have few values beside an intensity's many."""
    if not are_bytes(columns):
        return False
    tops = [values.max(initial=0) for values in columns]
    small = [values for values, top in zip(columns, tops, strict=True) if 0 < top <= TOP_RETURN]
    if len(small) == 1 and 4 * _distinct(small[0]) <= max(map(_distinct, columns)):
        return False
    return max(tops) > TOP_CLASS and len(small) < 2


def _is_intensity(rest: list[np.ndarray]) -> bool:
    """Four bytes could also be a colour and a label or an alpha, which have few values."""
    if len(rest) not in (4, 7) or is_text(rest[0]) or not _is_colour(rest[1:4]):
        return False
    return not _is_colour(rest[:3]) or _distinct(rest[0]) < 2 * _distinct(rest[3])


def _distinct(channel: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(channel.astype(np.uint8))))


def _are_normals(columns: list[np.ndarray]) -> bool:
    if len(columns) < 3 or any(map(is_text, columns)):
        return False
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(np.array(columns, np.float64), axis=0)
    known = lengths[lengths > 0]
    return known.size > 0 and bool(np.mean(abs(known - 1) < 0.02) > 0.99)
