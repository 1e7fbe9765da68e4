"""Coordinate systems. pyproj is imported only for a cloud that has one."""

import re
from typing import Any

from pointcore.messages.errors import InputError

LOST = "the coordinate system"
# Stated in place of a coordinate system: x, y and z are lengths in one unit.
LOCAL = "local"


def as_crs(description: Any) -> Any:
    """Returns a `pyproj.CRS`, or None for what names none."""
    if not description or is_local(description):
        return None
    import pyproj

    try:
        crs = pyproj.CRS.from_user_input(description)
    except pyproj.exceptions.CRSError:
        return None
    # PROJ takes any part of a name for the whole, so that "foo" would be Amersfoort.
    is_name = isinstance(description, str) and not re.search(r"[:=\[({]|^\s*\d+\s*$", description)
    return None if is_name and _letters(description) != _letters(crs.name) else crs


def stated_crs(description: Any) -> Any:
    """Returns what a user gave as `--crs` or `crs=`: a `pyproj.CRS`, `LOCAL`, or None for nothing."""
    if description is None:
        return None
    crs = LOCAL if is_local(description) else as_crs(description)
    if crs is None:
        raise InputError(
            f"`--crs` {str(description)[:60]!r} names no coordinate system: give a code such as EPSG:4326, "
            f"WKT, or `{LOCAL}` for plain lengths."
        )
    return crs


def is_local(description: Any) -> bool:
    return isinstance(description, str) and description.strip().lower() == LOCAL


def not_understood(description: str) -> str:
    return f"Its coordinate system, {description[:60]!r}, is not understood: `--crs` states one."


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
