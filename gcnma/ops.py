"""Neighbour search, sampling and distances between clouds, in stock TensorFlow."""

from pointcore.ops.distances import chamfer_distance, f_score, hausdorff_distance, normal_consistency
from pointcore.ops.neighbours import knn, radius_search
from pointcore.ops.normals import estimate_normals
from pointcore.ops.sampling import farthest_point_sample

__all__ = [
    "chamfer_distance",
    "estimate_normals",
    "f_score",
    "farthest_point_sample",
    "hausdorff_distance",
    "knn",
    "normal_consistency",
    "radius_search",
]
