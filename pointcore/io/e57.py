"""E57: every scan of a file, in the file's common frame. An invalid row has NaN for coordinates."""

from pathlib import Path
from typing import Any

import numpy as np

from pointcore.errors import InputError
from pointcore.io import records
from pointcore.io.cloud import PointCloud
from pointcore.io.crs import as_crs

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
RENAMED = {"colorRed": "red", "colorGreen": "green", "colorBlue": "blue"}


def read(path: Path) -> PointCloud:
    try:
        import pye57
    except ModuleNotFoundError:
        raise InputError('E57 needs pye57: install it, or this package with its extra "e57".') from None

    with pye57.E57(str(path)) as file:
        counts = [file.get_header(number).point_count for number in range(file.scan_count)]
        records.check_length(sum(counts), 8 * path.stat().st_size)
        scans = [_scan(file, number) for number, count in enumerate(counts) if count]
        described = file.root.isDefined("coordinateMetadata")
        crs = as_crs(file.root["coordinateMetadata"].value()) if described else None
    types = {name: values.dtype for scan in scans for name, values in scan.attributes.items()}
    attributes = {
        name: np.concatenate([scan.attributes.get(name, np.zeros(len(scan), kind)) for scan in scans])
        for name, kind in types.items()
    }
    return PointCloud(np.vstack([np.empty((0, 3)), *(scan.points for scan in scans)]), attributes, crs)


def _scan(file: Any, number: int) -> PointCloud:
    from pye57.utils import convert_spherical_to_cartesian

    header, fields = file.get_header(number), file.read_scan_raw(number, ignore_unsupported_fields=True)
    cartesian = CARTESIAN[0] in fields
    points = np.column_stack([fields.pop(name) for name in (CARTESIAN if cartesian else SPHERICAL)])
    points = points if cartesian else convert_spherical_to_cartesian(points)
    if header.has_pose():
        points = file.to_global(points, header.rotation, header.translation)
    points[fields.get("cartesianInvalidState" if cartesian else "sphericalInvalidState", 0) != 0] = np.nan
    return PointCloud(points, {RENAMED.get(name, name): values for name, values in fields.items()})
