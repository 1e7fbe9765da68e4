"""A LAS header's coordinate system: WKT, GeoTIFF keys, or both."""

from contextlib import suppress
from typing import Any

from pointcore.io.crs import LOST, as_crs, is_local
from pointcore.io.las import geotiff
from pointcore.io.lost import Lost

PROJECTION, WKT = "LASF_Projection", 2112
WKT1_STARTS = ("PROJCS", "GEOGCS", "GEOCCS", "COMPD_CS", "LOCAL_CS", "VERT_CS")


def read_crs(header: Any) -> tuple[Any, list[str]]:
    """Returns a `pyproj.CRS` or None, and notes. WKT goes first, but the keys may add the heights' unit."""
    contents = _contents(header)
    if not contents:
        return None, []
    from pyproj.exceptions import CRSError

    keys = geotiff.parse_keys(
        *(contents.get(record, b"") for record in (geotiff.DIRECTORY, geotiff.DOUBLES, geotiff.TEXTS))
    )
    crs = from_wkt = as_crs(_wkt(header))
    with suppress(CRSError):
        crs = crs or geotiff.horizontal_crs(keys)
        crs = geotiff.with_heights(crs, keys, only_for_unit=bool(from_wkt))
    if crs is None and (_wkt(header) or keys.keys() & {geotiff.PROJECTED, geotiff.GEOGRAPHIC}):
        return None, ["Its coordinate system is not understood. A LAS output keeps it; `--crs` states one."]
    if crs and crs.is_engineering and not from_wkt:
        return crs, ["Of its coordinate system, only the units are understood. A LAS output keeps it all."]
    return crs, []


def write_crs(header: Any, description: Any) -> Lost:
    """Gives the header that system, or none for `LOCAL`. With None, it keeps its own."""
    needs_wkt = header.point_format.id >= 6
    if needs_wkt:
        header.global_encoding.wkt = True
    if is_local(description):
        _remove(header)
        return Lost()
    stated, held = as_crs(description), read_crs(header)[0]
    crs, wkt = stated or held, _wkt(header)
    needs_rewriting = not wkt.upper().startswith(WKT1_STARTS) and (needs_wkt or as_crs(wkt))
    if crs is None or (crs == held and (crs.is_engineering or not needs_rewriting)):
        _drop_blank_keys(header)
        return Lost()
    import laspy

    _remove(header)
    if header.version.minor < 4 and _has_code(crs):
        header.add_crs(crs)
        return Lost()
    notes = []
    if not (wkt := _as_wkt1(crs)) and (wkt := _as_wkt1(crs.to_2d())):
        notes.append(f"{crs.name} is written without its height axis, which LAS's WKT 1 cannot hold.")
    if not wkt:
        return Lost([LOST])
    if header.version.minor < 4:
        notes.append(f"LAS {header.version} is written as 1.4, to hold the coordinate system.")
        header.version = laspy.header.Version(1, 4)
    header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(wkt))
    header.global_encoding.wkt = True
    return Lost(notes=notes)


def _contents(header: Any) -> dict[int, bytes]:
    listed = [*header.vlrs, *(header.evlrs or [])]
    return {record.record_id: record.record_data_bytes() for record in listed if record.user_id == PROJECTION}


def _wkt(header: Any) -> str:
    return _contents(header).get(WKT, b"").partition(b"\0")[0].decode(errors="replace").strip(" \r\n'\"")


def _remove(header: Any) -> None:
    """libLAS and PDAL keep a second copy of the WKT, under their own name."""
    for listing in (header.vlrs, header.evlrs or []):
        listing[:] = [
            record
            for record in listing
            if record.user_id != PROJECTION and (record.user_id, record.record_id) != ("liblas", WKT)
        ]


def _drop_blank_keys(header: Any) -> None:
    """Some writers pad the keys with zeros. laspy counts those as a key, and PDAL then reads none."""
    for record in header.vlrs.get("GeoKeyDirectoryVlr"):
        record.geo_keys = [key for key in record.geo_keys if key.id]
        record.geo_keys_header.number_of_keys = len(record.geo_keys)


def _has_code(crs: Any) -> bool:
    """Says whether one GeoTIFF key can name it."""
    is_plain = len(crs.axis_info) == 2 and (crs.is_projected or crs.is_geographic) and crs.name.isascii()
    return is_plain and 0 < (crs.to_epsg(min_confidence=90) or 0) < 32767


def _as_wkt1(crs: Any) -> str:
    """LAS asks for the WKT of OGC 01-009, and many readers know no later one."""
    from pyproj.exceptions import CRSError

    with suppress(CRSError):
        return crs.to_wkt("WKT1_GDAL") or ""
    return ""
