"""Brings the three axes of a scan to one unit of length."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointcore.geometry.degrees import Verdict, guess_units, on_globe
from pointcore.io.crs import LOCAL, as_crs, is_local
from pointcore.messages.errors import InputError

METRES_PER_DEGREE = 111_320.0
FOR_DEGREES, FOR_LENGTHS = "`--crs=EPSG:4326` for degrees", f"`--crs={LOCAL}` for lengths"


@dataclass(frozen=True)
class Units:
    """How a cloud's coordinates become lengths.

    Attributes:
        factors: `(3,)` for x, y and z. They give metres from degrees, and otherwise the unit of x.
        notes: What was assumed, a sentence each.
        metres: In one of those lengths, or None if nothing says.
    """

    factors: np.ndarray = field(default_factory=lambda: np.ones(3))
    notes: tuple[str, ...] = ()
    metres: float | None = None


def units_of(points: np.ndarray, crs: Any = None, name: str = "The cloud") -> Units:
    """Takes the units from `crs`. Without one they are lengths, unless this can only be terrain in degrees.

    Args:
        points: `(N, 3)`, all finite.
        crs: A coordinate system, `LOCAL` for plain lengths, or None.
        name: What to call the cloud, if it may well be either and is refused.
    """
    if is_local(crs) or not len(points):
        return Units()
    crs = as_crs(crs)
    if crs is None or len(crs.axis_info) < 2:
        return _guessed(points, name)
    plan_unit = crs.axis_info[0].unit_conversion_factor
    height_unit = crs.axis_info[2].unit_conversion_factor if crs.axis_info[2:] else None
    if not crs.is_geographic:
        return Units(np.array([1, 1, (height_unit or plan_unit) / plan_unit]), metres=plan_unit)
    degrees = round(float(np.degrees(plan_unit)), 12)  # Some systems count in grads.
    if on_globe(points, degrees):
        return Units(_from_angles(points, degrees, height_unit or 1), metres=1)
    note = (
        f"x and y cannot be longitude and latitude, as the coordinate system {crs.name} says, "
        "so they were taken as lengths: give the true one with `--crs`."
    )
    return Units(notes=(note,))


def _guessed(points: np.ndarray, name: str) -> Units:
    verdict = guess_units(points)
    if verdict is Verdict.EITHER:
        raise InputError(
            f"{name} has no coordinate system, and its x and y may well be either degrees or lengths: "
            f"give {FOR_DEGREES}, or {FOR_LENGTHS} (`crs=` in Python)."
        )
    if verdict is Verdict.DEGREES:
        note = f"x and y were taken as degrees, and z as metres: give {FOR_LENGTHS}."
        return Units(_from_angles(points), (note,), metres=1)
    if verdict is Verdict.LIKELY_LENGTHS:
        return Units(notes=(f"x and y were taken as lengths, but could be degrees: give {FOR_DEGREES}.",))
    return Units()


def _from_angles(points: np.ndarray, degrees: float = 1, height_unit: float = 1) -> np.ndarray:
    latitude = np.radians(degrees * (points[:, 1].min() + points[:, 1].max()) / 2)
    metres = degrees * METRES_PER_DEGREE
    return np.array([metres * max(np.cos(latitude), 1e-3), metres, height_unit])
