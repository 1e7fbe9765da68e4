"""STL: three vertices for each triangle."""

import re

import numpy as np

from pointcore.io import records, rows
from pointcore.io.cloud import PointCloud
from pointcore.io.polygons import with_faces
from pointcore.messages.errors import InputError

HEADER_BYTES = 84
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def parse(content: rows.Content) -> PointCloud:
    """A binary file may start with "solid" too, so its count decides: in text, that reads as over 2**24."""
    count = int.from_bytes(content[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    room = (len(content) - HEADER_BYTES) // TRIANGLE.itemsize
    if count != room and count >> 24 and re.search(rb"(?i)\b(solid|facet)", content[:1000]):
        cloud = PointCloud(_text_corners(content[:].lower().decode("latin-1")))
    else:
        records.check_length(count, max(room, 0))
        triangles = np.frombuffer(content[HEADER_BYTES:], TRIANGLE, count)
        notes = rows.surplus_bytes(content, HEADER_BYTES + triangles.nbytes)
        cloud = PointCloud(triangles["corners"].reshape(-1, 3), notes=notes)
    return with_faces(cloud, 3, np.arange(len(cloud)))


def _text_corners(text: str) -> np.ndarray:
    corners = re.findall(
        r"vertex[ \t]+([-+.\dni]\S*[ \t]+\S+[ \t]+\S+)", re.sub(r"solid[^\r\n]*", "solid", text)
    )
    if len(corners) % 3 or "endsolid" not in text[text.rfind("endloop") + 1 :]:
        raise InputError("it is cut short, or has a facet that is no triangle. Copy or export it again.")
    return rows.table(corners) if corners else np.zeros((0, 3))
