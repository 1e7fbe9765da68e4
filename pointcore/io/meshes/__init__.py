"""GLB, OBJ, OFF and STL: vertices as the file lists them, and faces."""

from pathlib import Path

from pointcore.io import rows
from pointcore.io.cloud import PointCloud
from pointcore.io.meshes import glb, obj, off, stl
from pointcore.messages.errors import InputError

PARSERS = {".glb": glb.parse, ".obj": obj.parse, ".off": off.parse, ".stl": stl.parse}


def read(path: Path) -> PointCloud:
    cloud = PARSERS[path.suffix.lower()](rows.content_of(path))
    if not len(cloud):
        raise InputError("it holds no vertices. Check its extension, or export it again.")
    return cloud
