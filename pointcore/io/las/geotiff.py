"""The coordinate system that GeoTIFF keys describe. laspy knows only a horizontal one's EPSG code.

Systems are put together as PROJJSON. The numbers are those of the OGC's GeoTIFF 1.1.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

Keys = dict[int, Any]
Json = dict[str, Any]

DIRECTORY, DOUBLES, TEXTS = 34735, 34736, 34737
MODEL, CITATION, PROJECTED_MODEL = 1024, 1026, 1
GEOGRAPHIC, DATUM, MERIDIAN, ANGULAR_UNIT, ANGULAR_SIZE, ELLIPSOID = 2048, 2050, 2051, 2054, 2055, 2056
SEMI_MAJOR, SEMI_MINOR, INVERSE_FLATTENING, MERIDIAN_LONGITUDE = 2057, 2058, 2059, 2061
PROJECTED, PROJECTED_CITATION, PROJECTION, METHOD, LINEAR_UNIT, LINEAR_SIZE = range(3072, 3078)
VERTICAL, VERTICAL_DATUM, VERTICAL_UNIT = 4096, 4098, 4099

METHODS = {
    1: "tmerc",
    3: "omerc +no_uoff",
    7: "merc",
    8: "lcc",
    9: "lcc",
    10: "laea",
    11: "aea",
    12: "aeqd",
    13: "eqdc",
    14: "stere",
    15: "stere",
    16: "sterea",
    17: "eqc",
    18: "cass",
    22: "poly",
    24: "sinu",
    26: "nzmg",
    9815: "omerc",
}
MERCATOR, ONE_PARALLEL, POLAR, EQUIRECTANGULAR = 7, 9, 15, 17
# Writers differ in which of the keys for an origin they use.
ANGLES = {
    "lat_1": (3078,),
    "lat_2": (3079,),
    "lon_0": (3095, 3084, 3080, 3088),
    "lat_0": (3085, 3081, 3089),
    "alpha": (3094,),
    "gamma": (3096,),
}
LENGTHS = {"x_0": (3086, 3082, 3090), "y_0": (3087, 3083, 3091)}
SCALES = {"k_0": (3092, 3093)}
METRE = {"type": "LinearUnit", "name": "metre", "conversion_factor": 1}
PLAN, HEIGHT = (("Easting", "E", "east"), ("Northing", "N", "north")), (("Height", "H", "up"),)


def parse_keys(directory: bytes, doubles: bytes, texts: bytes) -> Keys:
    """Takes the contents of the three records. Leaves out a key that is undefined, or points past them."""
    numbers = np.frombuffer(doubles, "<f8", len(doubles) // 8)
    entries = np.frombuffer(directory, "<u2", len(directory) // 8 * 4).reshape(-1, 4)
    keys: Keys = {}
    for key, record, count, value in entries[1:].tolist():
        if record == 0 and value:
            keys[key] = value
        elif record == DOUBLES and value < len(numbers) and np.isfinite(numbers[value]):
            keys[key] = float(numbers[value])
        elif record == TEXTS and key in (CITATION, PROJECTED_CITATION):
            keys[key] = texts[value : value + count].decode("latin-1").partition("|")[0].strip("\0 ")
    return keys


def horizontal_crs(keys: Keys) -> Any:
    """Returns the `pyproj.CRS` of x and y. That of an unknown projection holds its unit alone."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    unit = _unit(keys, LINEAR_UNIT, LINEAR_SIZE)
    if known := _lookup("CRS", keys.get(PROJECTED)):
        return _in_unit(known, unit) if known.is_projected else known
    base = _geographic(keys)
    if base and keys.get(MODEL) != PROJECTED_MODEL and not keys.keys() & {PROJECTED, PROJECTION, METHOD}:
        return base
    name = keys.get(PROJECTED_CITATION) or keys.get(CITATION, "")
    plan = {"name": "" if name == "unnamed" else name, "coordinate_system": _axes(PLAN, unit or METRE)}
    with suppress(CRSError):
        if base and (conversion := _conversion(keys, unit or METRE)):
            parts = {"base_crs": base.to_json_dict(), "conversion": conversion.to_json_dict()}
            return CRS({"type": "ProjectedCRS", **parts, **plan})
    return CRS({"type": "EngineeringCRS", "datum": {"name": "unknown"}, **plan}) if unit else None


def with_heights(crs: Any, keys: Keys, only_for_unit: bool = False) -> Any:
    """Adds the keys' vertical system to a horizontal one, if it is a known one or has a unit of its own."""
    from pyproj import CRS

    if crs is None or len(crs.axis_info) != 2:
        return crs
    unit, vertical = _unit(keys, VERTICAL_UNIT), _lookup("CRS", keys.get(VERTICAL))
    # GeoTIFF 1.0 has the codes of datums in place of those of vertical systems.
    datums = (_lookup("Datum", keys.get(key)) for key in (VERTICAL_DATUM, VERTICAL))
    datum = next((each for each in datums if each and "Vertical" in each.type_name), None)
    implied = 1 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    if vertical and vertical.type_name == "Vertical CRS":
        vertical, is_known = _in_unit(vertical, unit), True
    elif unit:
        frame = datum.to_json_dict() if datum else {"type": "VerticalReferenceFrame", "name": "unknown"}
        parts = {"name": f"{frame['name']} height", "datum": frame, "coordinate_system": _axes(HEIGHT, unit)}
        vertical, is_known = CRS({"type": "VerticalCRS", **parts}), bool(datum)
    else:
        return crs
    if _is_in(vertical, implied) and (only_for_unit or not is_known):
        return crs
    components = [crs.to_json_dict(), vertical.to_json_dict()]
    return CRS({"type": "CompoundCRS", "name": f"{crs.name} + {vertical.name}", "components": components})


def _geographic(keys: Keys) -> Any:
    from pyproj import CRS
    from pyproj.crs import GeographicCRS

    if known := _lookup("CRS", keys.get(GEOGRAPHIC)):
        return known
    if (datum := _lookup("Datum", keys.get(DATUM))) and datum.ellipsoid:
        return GeographicCRS(datum.name, datum)
    if ellipsoid := _lookup("Ellipsoid", keys.get(ELLIPSOID)):
        shape = {"a": ellipsoid.semi_major_metre, "b": ellipsoid.semi_minor_metre}
    elif keys.get(SEMI_MAJOR) and keys.get(INVERSE_FLATTENING):
        shape = {"a": keys[SEMI_MAJOR], "rf": keys[INVERSE_FLATTENING]}
    elif keys.get(SEMI_MAJOR):
        shape = {"a": keys[SEMI_MAJOR], "b": keys.get(SEMI_MINOR, keys[SEMI_MAJOR])}
    else:
        return None
    meridian = _lookup("PrimeMeridian", keys.get(MERIDIAN))
    if meridian:
        longitude = math.degrees(meridian.longitude * meridian.unit_conversion_factor)
    else:
        longitude = keys.get(MERIDIAN_LONGITUDE, 0) * _degrees(keys)
    return CRS(proj="longlat", **shape, **({"pm": longitude} if longitude else {}))


def _conversion(keys: Keys, unit: Json) -> Any:
    from pyproj import CRS

    if known := _lookup("CoordinateOperation", keys.get(PROJECTION)):
        return known
    if (method := keys.get(METHOD)) not in METHODS:
        return None
    terms = {
        term: factor * next(keys[key] for key in choices if key in keys)
        for table, factor in ((ANGLES, _degrees(keys)), (LENGTHS, unit["conversion_factor"]), (SCALES, 1))
        for term, choices in table.items()
        if keys.keys() & choices
    }
    latitude = terms.get("lat_0", 0)
    if method in (MERCATOR, EQUIRECTANGULAR) and "lat_1" in terms:
        terms["lat_ts"] = terms.pop("lat_1")
    elif method == ONE_PARALLEL:
        terms["lat_1"] = latitude
    elif method == POLAR and abs(latitude) != 90:
        terms |= {"lat_ts": latitude, "lat_0": math.copysign(90, latitude)}
    elif METHODS[method].startswith("omerc"):
        terms["lonc"] = terms.pop("lon_0", 0)
    words = " ".join(f"+{term}={value!r}" for term, value in terms.items())
    return CRS(f"+proj={METHODS[method]} {words}").coordinate_operation


def _lookup(kind: str, code: Any) -> Any:
    """Returns the pyproj object of that class with an EPSG code. 32767 stands for one that has none."""
    import pyproj

    if isinstance(code, int) and 1024 <= code < 32767:
        with suppress(pyproj.exceptions.CRSError):
            return getattr(pyproj.crs, kind).from_epsg(code)
    return None


def _unit(keys: Keys, code_key: int, size_key: int = 0, category: str = "linear") -> Json | None:
    from pyproj.database import get_units_map

    if code_key not in keys:
        return None
    for unit in get_units_map("EPSG", category).values():
        if unit.code == str(keys[code_key]) and unit.conv_factor:
            identifier = {"authority": "EPSG", "code": keys[code_key]}
            return {**METRE, "name": unit.name, "conversion_factor": unit.conv_factor, "id": identifier}
    size = keys.get(size_key, 0) if size_key else 0
    return {**METRE, "name": "unknown", "conversion_factor": size} if size > 0 else None


def _degrees(keys: Keys) -> float:
    unit = _unit(keys, ANGULAR_UNIT, ANGULAR_SIZE, "angular")
    return round(math.degrees(unit["conversion_factor"]), 12) if unit else 1


def _in_unit(crs: Any, unit: Json | None) -> Any:
    """A file in feet often has the code of the system in metres, and a key for the unit."""
    if unit is None or _is_in(crs, unit["conversion_factor"]):
        return crs
    parts = {key: value for key, value in crs.to_json_dict().items() if key != "id"}
    axes = [axis | {"unit": unit} for axis in parts["coordinate_system"]["axis"]]
    system = {"subtype": parts["coordinate_system"]["subtype"], "axis": axes}
    return type(crs)(parts | {"name": f"{crs.name} ({unit['name']})", "coordinate_system": system})


def _is_in(crs: Any, metres: float) -> bool:
    return math.isclose(crs.axis_info[0].unit_conversion_factor, metres)


def _axes(axes: tuple[tuple[str, str, str], ...], unit: Json) -> Json:
    listed = [
        {"name": name, "abbreviation": mark, "direction": way, "unit": unit} for name, mark, way in axes
    ]
    return {"subtype": "vertical" if axes == HEIGHT else "Cartesian", "axis": listed}
