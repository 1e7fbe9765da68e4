"""Geomview's OFF: vertices with their normals and colours, and faces."""

import re

import numpy as np

from pointcore.io import records, rows
from pointcore.io.cloud import PointCloud
from pointcore.io.colours import colour_attributes
from pointcore.io.names import NORMAL
from pointcore.io.polygons import with_faces
from pointcore.messages.errors import InputError

# The keyword is optional, and ModelNet has no space after it.
HEADER = rb"(?i)\s*(?:(ST)?(C?N?|NC)OFF)?\s*(\d+)\s+(\d+)[^\n]*"


def parse(content: rows.Content) -> PointCloud:
    text = rows.uncommented(content)
    header = re.match(HEADER, text)
    if not header:
        raise InputError("it does not start as a 3D OFF in ASCII does. Check its extension, or export PLY.")
    flags, count, faces = (header[2] or b"").upper(), int(header[3]), int(header[4])
    lines = list(rows.lines_of(text[header.end() :]))
    records.check_length(count + faces, len(lines))

    table = rows.table(lines[:count]) if count else np.zeros((0, 6))
    known = 6 if b"N" in flags else 3
    if table.shape[1] < known:
        raise InputError(f"each vertex needs {known} numbers, but has {table.shape[1]}. Export it again.")
    cloud = PointCloud(table[:, :3], notes=rows.surplus_lines(iter(lines[count + faces :])))
    rest = table[:, known : -2 if header[1] else None]  # Texture coordinates come last.
    if b"C" in flags and rest.shape[1] >= 3:
        cloud.attributes |= colour_attributes(rest)
    elif rest.size:
        cloud.notes += (f"Skipped {rest.shape[1]} numbers of each vertex, which the header does not name.",)
    cloud.attributes |= dict(zip(NORMAL, table.T[3:known], strict=False))

    lengths, values = rows.ragged(lines[count : count + faces])
    starts = np.cumsum(lengths) - lengths
    if not ((values[starts] >= 0) & (values[starts] < lengths)).all():
        raise InputError("a face is cut short or damaged. Copy or export it again.")
    sizes = values[starts].astype(np.int64)
    return with_faces(cloud, sizes, rows.runs(values, starts + 1, sizes))
