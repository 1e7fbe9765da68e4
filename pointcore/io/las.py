"""LAS and LAZ. A cloud from LAS keeps its header; any other gets the plainest one that holds it."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.errors import InputError
from pointcore.io import records
from pointcore.io.cloud import PointCloud, Stream, split
from pointcore.io.crs import as_crs
from pointcore.io.las_grid import choose_grid
from pointcore.io.names import COLOUR, find

ROWS_AT_A_TIME = 1 << 20
COORDINATES = ("X", "Y", "Z")
BANDS = (*COLOUR, "nir")
LONGEST_NAME = 32


def read(path: Path) -> PointCloud:
    import laspy

    with laspy.open(path) as file:
        header = file.header
        room = path.stat().st_size - header.offset_to_point_data
        if not header.are_points_compressed:
            records.check_length(header.point_count, room // header.point_format.size)
        arrays = [chunk.array for chunk in file.chunk_iterator(ROWS_AT_A_TIME)]
    array = np.concatenate([np.empty(0, header.point_format.dtype()), *arrays])
    records.check_length(header.point_count, len(array))
    table = laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets)
    names = [name for name in header.point_format.dimension_names if name not in COORDINATES]
    attributes = {
        name: np.array(values) for each in names for name, values in split(each, np.asarray(table[each]))
    }
    if not any(attributes[name].any() for name in COLOUR if name in attributes):  # Unused, and not black.
        attributes = {name: values for name, values in attributes.items() if name not in COLOUR}
    points = np.column_stack([table.x, table.y, table.z])
    return PointCloud(points, attributes, _crs_of(header), las_header=header)


def write(path: Path, stream: Stream) -> list[str]:
    import laspy

    like = stream.like
    if not np.isfinite(like.points).all():
        raise InputError("LAS cannot hold coordinates that are not finite.")
    header = _new_header(like) if like.las_header is None else _kept_header(like)
    sources = _place_attributes(like, header)
    header.scales, header.offsets, exact = choose_grid(stream)
    with (
        path.open("wb") as file,
        laspy.open(
            file, "w", header=header, do_compress=path.suffix.lower() == ".laz", closefd=False
        ) as writer,
    ):
        for chunk in stream.chunks:
            table = laspy.ScaleAwarePointRecord.zeros(len(chunk), header=header)
            for name, values in zip(
                COORDINATES, ((chunk.points - header.offsets) / header.scales).T, strict=True
            ):
                table[name] = np.rint(values).astype(np.int32)
            if like.las_header is None:  # Viewers hide points of return 0.
                table["return_number"][:] = table["number_of_returns"][:] = 1
            columns = chunk.columns()
            for dimension, (names, factor) in sources.items():
                values = (
                    np.column_stack([columns[name] for name in names]) if names[1:] else columns[names[0]]
                )
                values = values if factor == 1 else np.rint(values * float(factor))
                info = header.point_format.dimension_by_name(dimension)
                table[dimension] = (
                    values.astype(np.int64) if info.is_standard and _is_integer(info) else values
                )
            writer.write_points(table)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
    placed = {name for names, _ in sources.values() for name in names}
    lost = [name for name in like.attributes if name not in placed]
    return lost + [f"digits of the coordinates below {header.scales.max():g}"] * (not exact)


def _crs_of(header: Any) -> Any:
    from pyproj.exceptions import CRSError

    try:
        return header.parse_crs()
    except CRSError:  # Its records still go into a LAS output.
        return None


def _kept_header(cloud: PointCloud) -> Any:
    """COPC's records index the one file that they were made for."""
    header = copy.deepcopy(cloud.las_header)
    for listing in (header.vlrs, header.evlrs or []):
        listing[:] = [record for record in listing if record.user_id != "copc"]
    if cloud.crs and as_crs(cloud.crs) != _crs_of(header):
        header.add_crs(as_crs(cloud.crs))
    return header


def _new_header(cloud: PointCloud) -> Any:
    import laspy

    point_format = 8 if find(cloud.attributes, "nir") else 7 if find(cloud.attributes, "red") else 6
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.global_encoding.wkt = True
    if cloud.crs:
        header.add_crs(as_crs(cloud.crs))
    return header


def _place_attributes(cloud: PointCloud, header: Any) -> dict[str, tuple[list[str], int]]:
    """Returns the attributes that fill each dimension, and a factor. Adds extra bytes for those left over."""
    import laspy

    columns, words = cloud.columns(), records.field_names(cloud, LONGEST_NAME)
    left = [name for name in words if name in cloud.attributes]
    dimensions = [info for info in header.point_format.dimensions if info.name not in COORDINATES]
    sources = {}
    for info in sorted(dimensions, key=lambda info: info.name not in left):  # Exact names choose first.
        if info.num_elements > 1:
            names = [f"{info.name}_{number}" for number in range(info.num_elements)]
        else:
            names = [(info.is_standard and find(left, info.name)) or info.name]
        if set(names) <= set(left):
            factor = _full_range_factor(columns[names[0]]) if info.name in BANDS else 1
            if not info.is_standard or factor > 1 or _fits(columns[names[0]], info):
                sources[info.name] = (names, factor)
                left = [name for name in left if name not in names]
    for name in left:
        word = words[name]
        while word in (*header.point_format.dimension_names, *header.point_format.dtype().names):
            word = f"extra_{word}"[:LONGEST_NAME]
        kind = np.promote_types(columns[name].dtype, np.float32 if columns[name].dtype.kind == "f" else bool)
        header.add_extra_dim(laspy.ExtraBytesParams(word, kind))
        sources[word] = ([name], 1)
    return sources


def _full_range_factor(values: np.ndarray) -> int:
    """LAS colours run to 65,535."""
    if values.dtype.kind == "f" and ((values >= 0) & (values <= 1)).all():
        return 65535
    return 257 if values.dtype == np.uint8 else 1


def _is_integer(info: Any) -> bool:
    return info.kind.name != "FloatingPoint"


def _fits(values: np.ndarray, info: Any) -> bool:
    return not _is_integer(info) or bool(
        ((values >= info.min) & (values <= info.max) & (values % 1 == 0)).all()
    )
