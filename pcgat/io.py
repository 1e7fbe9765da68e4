"""Reading and writing point clouds as XYZ and PLY."""

from pointcore.io import read, write
from pointcore.io.cloud import PointCloud

__all__ = ["PointCloud", "read", "write"]
