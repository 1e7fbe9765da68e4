"""Reading and writing point clouds."""

from pointcore.io import read, write
from pointcore.io.cloud import PointCloud
from pointcore.io.lost import Lost

__all__ = ["Lost", "PointCloud", "read", "write"]
