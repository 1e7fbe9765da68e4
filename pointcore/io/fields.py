"""The names and types under which PLY and PCD hold a cloud, so that other programs open it rightly."""

import re
from collections.abc import Collection
from decimal import ROUND_UP, Context
from typing import Any, NamedTuple

import numpy as np

from pointcore.io import colours, renaming
from pointcore.io.cloud import PointCloud, Stream, is_text
from pointcore.io.names import AXES, COLOUR, NORMAL, find_all, meaning, subject
from pointcore.io.precision import float32_error, holds


class Field(NamedTuple):
    """A column to write. `full_scale` is a colour's value of white."""

    source: str
    type: np.dtype[Any]
    full_scale: int | None = None


def choose(stream: Stream, reserved: Collection[str] = ()) -> tuple[dict[str, Field], list[str]]:
    """Returns the fields by name, and notes on what they rename or convert.

    Args:
        reserved: Names that mean something else in the format.
    """
    columns = {name: values for name, values in stream.like.columns().items() if not is_text(values)}
    fields = {name: Field(name, values.dtype) for name, values in columns.items()}
    usual, notes = dict[str, str](), []

    error = float32_error(stream)
    fields |= {axis: Field(axis, np.dtype("f8" if error is None else "f4")) for axis in AXES}
    if error:
        most = float(Context(prec=1, rounding=ROUND_UP).create_decimal(float(error)))
        notes.append(
            f"Coordinates are written as float32, which keeps their digits: they move by {most:g} at most."
        )

    for group in (COLOUR, colours.CHANNELS[3:]):
        channels = {name: columns[name] for name in find_all(columns, group) or ()}
        scale = colours.full_scale(list(channels.values())) if channels else None
        if not scale:  # Without a colour, an alpha is just a number.
            break
        usual |= dict(zip(channels, group, strict=True))
        fields |= {name: Field(name, np.dtype("u1"), scale) for name in channels}
        notes += colours.notes_on_8_bits(channels, scale)
    normals = dict(zip(find_all(columns, NORMAL) or (), NORMAL, strict=False))
    if error is not None:  # PCL's point types take float32 normals only.
        notes += retype(fields, stream.like, dict.fromkeys(normals, "f4"))

    usual |= normals
    wanted = {name: usual.get(name) or _plain(name, [*reserved, *usual.values()]) for name in columns}
    words = renaming.distinct(wanted, key=str.lower)  # PDAL ignores case.
    return {words[name]: field for name, field in fields.items()}, [*renaming.renamed(words), *notes]


def retype(fields: dict[str, Field], like: PointCloud, types: dict[str, str]) -> list[str]:
    """Gives the named fields other types, and returns notes on those that this changes."""
    columns, changes = like.columns(), dict[tuple[str, bool], list[str]]()
    for word, kind in types.items():
        if fields[word].type.str[1:] != kind:
            fields[word] = field = fields[word]._replace(type=np.dtype(kind))
            changes.setdefault((field.type.name, holds(kind, columns[field.source])), []).append(field.source)
    return [
        f"{subject(names)} written as {kind}, {'with the same values' if same else 'rounded'}."
        for (kind, same), names in changes.items()
    ]


def left_out(fields: dict[str, Field], like: PointCloud) -> list[str]:
    written = {field.source for field in fields.values()}
    return [name for name in like.attributes if name not in written]


def values(fields: dict[str, Field], chunk: PointCloud) -> dict[str, np.ndarray]:
    columns = chunk.columns()
    return {
        word: colours.to_8_bits(columns[source], scale) if scale else columns[source].astype(kind, copy=False)
        for word, (source, kind, scale) in fields.items()
    }


def _plain(name: str, reserved: Collection[str]) -> str:
    """In these formats, PDAL takes only letters, digits and underscores."""
    word = name if re.fullmatch(r"\w+", name, re.ASCII) else "_".join(re.findall(r"[A-Za-z0-9]+", name))
    taken = word.lower() in reserved or (name not in AXES and meaning(word) in AXES)
    return renaming.prefixed(word, force=taken)
