"""PLY: vertices, their properties, and faces. The coordinate system travels in comments."""

import textwrap
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from pointcore.io import fields, records, rows
from pointcore.io.cloud import PointCloud, Stream, split
from pointcore.io.crs import as_crs, not_understood
from pointcore.io.lost import Lost
from pointcore.io.names import axis_names
from pointcore.io.ply import parser
from pointcore.io.ply.parser import Element, Lists
from pointcore.io.polygons import with_faces
from pointcore.io.precision import holds
from pointcore.messages.errors import InputError

CRS_COMMENT = "crs "
CORNERS = ("vertex_indices", "vertex_index")
DOUBLES = "Coordinates stay float64, since float32 would round them. PCL's point types cannot read them."


def read(path: Path) -> PointCloud:
    file = parser.parse(rows.content_of(path))
    elements = {element.name: element for element in reversed(file.elements)}
    if "vertex" not in elements:
        raise InputError("it has no vertex element. Export it again, with its points.")
    columns, notes = _vertex_columns(elements["vertex"], file.is_text)
    crs = "".join(line.removeprefix(CRS_COMMENT) for line in file.comments if line.startswith(CRS_COMMENT))
    cloud = PointCloud.from_columns(columns, crs=as_crs(unquote(crs)))
    cloud.notes += (*file.notes, *notes)
    if crs and not cloud.crs:
        cloud.notes += (not_understood(unquote(crs)),)
    faces = elements.get("face", Element("face", 0))
    for each, column in zip(faces.properties, faces.columns, strict=True):
        if each.name.lower() in CORNERS and isinstance(column, Lists):
            return with_faces(cloud, *column)
    cloud.notes += (f"Skipped its faces, which have no list {CORNERS[0]!r}.",) * bool(faces.count)
    return cloud


def write(path: Path, stream: Stream) -> Lost:
    like, (chosen, notes) = stream.like, fields.choose(stream)
    columns = like.columns()
    types = {word: _type_of(columns[each.source], each.type.str[1:]) for word, each in chosen.items()}
    chosen = {word: each for word, each in chosen.items() if types[word]}
    notes += fields.retype(chosen, like, {word: types[word] for word in chosen})
    notes += [DOUBLES] * (types["x"] == "f8")
    crs = as_crs(like.crs)
    # Some readers take only short lines of ASCII.
    comments = textwrap.wrap(quote(crs.to_string(), ":,[]"), 200) if crs else []
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {CRS_COMMENT}{line}" for line in comments),
        f"element vertex {stream.count}",
        *(f"property {parser.TYPE_NAMES[types[word]]} {word}" for word in chosen),
        "end_header\n",
    ]
    dtype = np.dtype([(word, f"<{types[word]}") for word in chosen])
    with path.open("wb") as file:
        file.write("\n".join(header).encode("ascii"))
        for chunk in stream.chunks:
            file.write(records.pack(fields.values(chosen, chunk), dtype))
    return Lost(fields.left_out(chosen, like), notes)


def _vertex_columns(vertices: Element, is_text: bool) -> tuple[list[tuple[str, np.ndarray]], list[str]]:
    """Coordinates keep the digits of their text, whichever type is declared."""
    axes = axis_names([each.name for each in vertices.properties]) or ()
    columns, notes = [], []
    for each, column in zip(vertices.properties, vertices.columns, strict=True):
        if isinstance(column, Lists):
            if len(np.unique(column.sizes)) != 1:
                notes.append(f"Skipped {each.name!r}, whose lists differ in length.")
                continue
            column = column.values.reshape(vertices.count, column.sizes[0])
        columns += split(
            each.name, rows.as_declared(column, each.type) if is_text and each.name not in axes else column
        )
    return columns, notes


def _type_of(values: np.ndarray, wanted: str) -> str:
    """Returns a PLY type that holds the values exactly. There is none for the largest 64-bit integers."""
    if wanted in parser.TYPE_NAMES:
        return wanted
    return next((kind for kind in ("i4", "f8") if holds(kind, values)), "")
