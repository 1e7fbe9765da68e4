"""From a file's polygons to a mesh's triangles."""

from dataclasses import replace

import numpy as np

from pointcore.io.cloud import PointCloud
from pointcore.messages.errors import InputError

# Faces that use a smaller share of the vertices than this are strays in a cloud.
MESH_SHARE = 0.5


def with_faces(cloud: PointCloud, sizes: np.ndarray | int, corners: np.ndarray) -> PointCloud:
    """Returns a mesh, or the cloud with a note if most of its points are in no face.

    Args:
        sizes: `(F,)` each polygon's number of corners, or one number for all.
        corners: The polygons' rows of `cloud`, in turn.
    """
    sizes = np.full(corners.size // sizes, sizes) if isinstance(sizes, int) else sizes.astype(np.int64)
    if corners.size and not 0 <= corners.min() <= corners.max() < len(cloud):
        raise InputError(f"a face names a vertex that is not among its {len(cloud):,}. Export it again.")
    faces = _triangles(cloud.points, sizes, corners.astype(np.int64).ravel())
    if not len(faces):
        return cloud
    used = np.count_nonzero(np.bincount(faces.ravel()))
    if used >= MESH_SHARE * len(cloud):
        return replace(cloud, faces=faces)
    note = f"Read as a cloud, without its faces: they use only {used:,} of its {len(cloud):,} vertices."
    return replace(cloud, notes=(*cloud.notes, note))


def _triangles(points: np.ndarray, sizes: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Cuts each polygon into a fan, unless the fan folds over itself, as it may in a concave one."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    starts = (np.cumsum(sizes) - sizes)[sizes >= 3]
    counts = sizes[sizes >= 3] - 2
    firsts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    seconds = np.arange(len(owners)) + (starts - firsts + 1)[owners]
    fans = corners[np.column_stack([starts[owners], seconds, seconds + 1])]
    with np.errstate(invalid="ignore", over="ignore"):
        areas = _area_vectors(points, fans)
        normals = np.add.reduceat(areas, firsts)
        backward = np.einsum("nc,nc->n", areas, normals[owners]) < 0
        folded = np.unique(owners[backward & np.isfinite(normals.sum(axis=1))[owners]])
        if not len(folded):
            return fans
        cuts = [_clip_ears(points, corners[starts[n] :][: counts[n] + 2], normals[n]) for n in folded]
        ears, sides = np.vstack(cuts), np.repeat(normals[folded], [len(cut) for cut in cuts], axis=0)
        flipped = np.einsum("nc,nc->n", _area_vectors(points, ears), sides) < 0
    ears[flipped] = ears[flipped, ::-1]
    return np.vstack([fans[~np.isin(owners, folded)], ears])


def _clip_ears(points: np.ndarray, ring: np.ndarray, normal: np.ndarray) -> np.ndarray:
    from mapbox_earcut import triangulate_float64

    flat = np.delete(points[ring] - points[ring[0]], abs(normal).argmax(), axis=1)
    ears = triangulate_float64(np.ascontiguousarray(flat), np.array([len(ring)], np.uint32))
    return ring[ears.reshape(-1, 3)]


def _area_vectors(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = (points[rows] for rows in triangles.T)
    return np.cross(b - a, c - a)
