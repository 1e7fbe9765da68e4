"""Reading and writing point clouds."""

from pointcore.io import read, write
from pointcore.io.cloud import PointCloud

__all__ = ["PointCloud", "read", "write"]
