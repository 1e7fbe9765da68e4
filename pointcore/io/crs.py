"""Coordinate systems. pyproj is imported only for a cloud that has one."""

from typing import Any

LOST = "the coordinate system"


def as_crs(description: Any) -> Any:
    """Returns a `pyproj.CRS`, or None for what names none."""
    if not description:
        return None
    import pyproj

    try:
        return pyproj.CRS.from_user_input(description)
    except pyproj.exceptions.CRSError:
        return None
