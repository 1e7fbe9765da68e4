"""OBJ, OFF and STL: vertices as the file lists them, and faces."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.errors import InputError
from pointcore.io import records
from pointcore.io.cloud import PointCloud
from pointcore.io.names import COLOUR, NORMAL

CHANNELS = (*COLOUR, "alpha")


def read(path: Path) -> PointCloud:
    from trimesh.exchange.load import mesh_loaders
    from trimesh.visual.color import to_rgba

    kind = path.suffix.lower()[1:]
    content = path.read_bytes()
    if kind == "obj":  # trimesh would repeat all the vertices for each material.
        content = re.sub(rb"(?m)^\s*usemtl\b.*", b"", content)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # About vertices in no face.
        loaded = mesh_loaders[kind](io.BytesIO(content), maintain_order=True, skip_materials=True)
    parts = list(loaded["geometry"].values()) if "geometry" in loaded else [loaded]
    starts = np.cumsum([0, *(len(part["vertices"]) for part in parts)])
    points = np.vstack([np.empty((0, 3)), *(part["vertices"] for part in parts)])
    if not len(points):
        raise InputError("it holds no vertices: it is cut short, or is not a mesh.")
    faces = [part["faces"] + n for part, n in zip(parts, starts, strict=False) if len(part.get("faces", ()))]

    attributes: dict[str, np.ndarray] = {}
    colours = _off_colours(content, loaded) if kind == "off" else _of_all(parts, "vertex_colors")
    if colours is not None:
        attributes |= dict(zip(CHANNELS, to_rgba(colours).T[: colours.shape[1]], strict=False))
    if (normals := _of_all(parts, "vertex_normals")) is not None:
        attributes |= dict(zip(NORMAL, normals.T, strict=True))
    return PointCloud(points, attributes, faces=_triangles(faces))


def _of_all(parts: list[dict[str, Any]], key: str) -> np.ndarray | None:
    present = parts and all(part.get(key) is not None for part in parts)
    return np.vstack([part[key] for part in parts]) if present else None


def _triangles(faces: list[np.ndarray]) -> np.ndarray | None:
    from trimesh.geometry import triangulate_quads

    return np.vstack([triangulate_quads(each) for each in faces]) if faces else None


def _off_colours(content: bytes, loaded: dict[str, Any]) -> np.ndarray | None:
    """trimesh neither reads an OFF file's colours nor notices that faces are missing."""
    text = content.decode("latin-1").partition("OFF")
    counts, *rows = filter(None, (line.partition("#")[0].strip() for line in text[2].splitlines()))
    records.check_length(sum(map(int, counts.split()[:2])), len(rows))
    if not text[0].endswith("C"):
        return None
    colours = np.loadtxt(rows[: len(loaded["vertices"])], ndmin=2)[:, 3:7]
    return colours if colours.max() <= 1 else colours.astype(np.uint8)
