"""Wavefront OBJ: vertices as the file lists them, their colours and normals, and faces."""

import re

import numpy as np

from pointcore.io import rows
from pointcore.io.cloud import PointCloud
from pointcore.io.colours import colour_attributes
from pointcore.io.names import NORMAL
from pointcore.io.polygons import with_faces
from pointcore.messages.errors import InputError


def parse(content: rows.Content) -> PointCloud:
    text = rows.uncommented(content).decode("latin-1")
    table, notes = _vertices(text, "v")
    cloud = PointCloud(table[:, :3], colour_attributes(table[:, 3:]) if table.shape[1] >= 6 else {})
    sizes, corners, chosen = _faces(text)
    cloud = with_faces(cloud, sizes, corners)

    normals = _vertices(text, "vn")[0][:, :3]
    if len(chosen) and 0 <= chosen.min() <= chosen.max() < len(normals):
        named = normals[chosen.astype(np.int64)]
        normals = normals if len(normals) == len(cloud) else np.zeros((len(cloud), 3))
        normals[corners.astype(np.int64)] = named
    if len(normals) == len(cloud):  # Unless faces name them, normals pair with vertices by their order.
        cloud.attributes |= dict(zip(NORMAL, normals.T, strict=True))
    elif len(normals):
        notes += ("Skipped its normals, which do not pair with its vertices.",)
    cloud.notes += notes
    return cloud


def _pattern(keyword: str) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]*{keyword}[ \t]+(\S[^\n]*)")


def _vertices(text: str, keyword: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Returns the columns that all the lines have, and a note if some have a colour besides."""
    sizes, values = rows.ragged(_pattern(keyword).findall(text))
    if not len(sizes):
        return np.zeros((0, 3)), ()
    if sizes.min() < 3:
        raise InputError(f"a {keyword!r} line has fewer than 3 numbers. Copy or export it again.")
    table = values[(np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.min())]
    is_partly_coloured = bool(sizes.min() < 6 <= sizes.max())
    return table, ("Skipped its colours, which only some vertices have.",) * is_partly_coloured


def _faces(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns each face's size, each corner's vertex, and each corner's normal if they all have one."""
    faces = "\n".join(_pattern("f").findall(text))
    if re.match(r"[^\s/]+/[^\s/]*/", faces):
        sizes, indices = rows.ragged(faces.replace("//", "/0/").replace("/", " ").split("\n"))
        if 3 * faces.count("/") == 2 * len(indices) and not (sizes % 3).any():  # All vertex/texture/normal.
            sizes //= 3
            return sizes, _rows(text, "v", sizes, indices[::3]), _rows(text, "vn", sizes, indices[2::3])
    sizes, indices = rows.ragged(re.sub(r"/\S*", "", faces).split("\n"))
    return sizes, _rows(text, "v", sizes, indices), np.zeros(0)


def _rows(text: str, keyword: str, sizes: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """An index counts from 1, or if it is negative, back from its face's line."""
    if not (indices < 0).any():
        return indices - 1
    listed, used = ([found.start() for found in _pattern(key).finditer(text)] for key in (keyword, "f"))
    return indices + np.where(indices < 0, np.repeat(np.searchsorted(listed, used), sizes), -1)
