"""PLY: vertices, their properties, and faces. The coordinate system travels in comments."""

import re
import textwrap
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from plyfile import PlyData, PlyElement, PlyElementParseError, PlyProperty

from pointcore.errors import InputError
from pointcore.io import records
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.crs import as_crs

CRS_COMMENT = "crs "
CORNERS = ("vertex_indices", "vertex_index")


def read(path: Path) -> PointCloud:
    header = records.header_text(path).partition("end_header")[0]
    records.check_length(sum(map(int, re.findall(r"(?m)^element \S+ +(\d+)", header))), path.stat().st_size)
    try:  # Faces that are all triangles need no loop over them.
        data = PlyData.read(path, known_list_len={"face": dict.fromkeys(CORNERS, 3)})
    except PlyElementParseError:
        data = PlyData.read(path)
    if "vertex" not in data:
        raise InputError("it has no vertex element.")
    crs = "".join(line.removeprefix(CRS_COMMENT) for line in data.comments if line.startswith(CRS_COMMENT))
    return PointCloud.from_records(data["vertex"].data, crs=as_crs(unquote(crs)), faces=_triangles(data))


def write(path: Path, stream: Stream) -> list[str]:
    like = stream.like
    columns = like.columns()
    names = {name: word for name, word in records.field_names(like).items() if _type_of(columns[name])}
    dtype = np.dtype([(word, f"<{_type_of(columns[name])}") for name, word in names.items()])
    properties = [PlyProperty(word, dtype[word].str[1:]) for word in names.values()]
    # Some readers take only short lines of ASCII.
    crs = textwrap.wrap(quote(as_crs(like.crs).to_string(), ":,[]"), 200) if like.crs else []
    vertices = PlyElement("vertex", properties, stream.count)
    header = PlyData([vertices], byte_order="<", comments=[CRS_COMMENT + line for line in crs]).header
    with path.open("wb") as file:
        file.write(f"{header}\n".encode("ascii"))
        for table in map(PointCloud.columns, stream.chunks):
            file.write(records.pack({name: table[name] for name in names}, dtype))
    return [name for name in like.attributes if name not in names]


def _triangles(data: Any) -> np.ndarray | None:
    if "face" not in data or not data["face"].count:
        return None
    faces = data["face"].data
    polygons = next(faces[name] for name in CORNERS if name in faces.dtype.names)
    if polygons.ndim == 2:
        return np.array(polygons, np.int64)
    return np.array([(p[0], p[n], p[n + 1]) for p in polygons for n in range(1, len(p) - 1)], np.int64)


def _type_of(values: np.ndarray) -> str | None:
    """Returns a PLY type that holds the values exactly. There is none for the largest 64-bit integers."""
    if values.dtype.kind == "f":
        return "f4" if values.itemsize <= 4 else "f8"
    if values.itemsize < 8:
        return values.dtype.str[1:]
    exact = (kind for kind in ("i4", "f8") if (values.astype(kind).astype(values.dtype) == values).all())
    return next(exact, None)
