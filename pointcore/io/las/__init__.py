"""LAS and LAZ."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pointcore.io import records
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.las import extra_bytes as extra
from pointcore.io.las import laz
from pointcore.io.las.crs import read_crs, write_crs
from pointcore.io.las.fields import COORDINATES, Source, fill, place_attributes
from pointcore.io.las.grid import choose_grid
from pointcore.io.las.input_header import read_header
from pointcore.io.las.output_header import kept_header, new_header, spell_in_ascii, waveform_offset
from pointcore.io.lost import Lost
from pointcore.io.names import COLOUR
from pointcore.messages.errors import InputError


class Head(NamedTuple):
    """What a header says of its points: their number, bounds and coordinate system."""

    points: int
    low: np.ndarray
    high: np.ndarray
    crs: Any


def read(path: Path) -> PointCloud:
    with path.open("rb") as file:
        head, size = _head(file, path), path.stat().st_size
        blocks = [
            np.empty(0, head.las_header.point_format.dtype()),
            *_point_records(file, head.las_header, size),
        ]
    array = np.concatenate(blocks)
    del blocks
    return without_unused_colour(_as_cloud(array, head))


def read_chunks(path: Path) -> Iterator[PointCloud]:
    """Yields the points a few at a time, with every field of the point format."""
    with path.open("rb") as file:
        head = _head(file, path)
        for array in _point_records(file, head.las_header, path.stat().st_size):
            yield _as_cloud(array, head)


def read_head(path: Path) -> Head:
    with path.open("rb") as file:
        head = _head(file, path)
    return Head(head.las_header.point_count, head.las_header.mins, head.las_header.maxs, head.crs)


def without_unused_colour(cloud: PointCloud) -> PointCloud:
    """Colour that is 0 everywhere is unused, and not black."""
    bands = [name for name in cloud.las_header.point_format.standard_dimension_names if name in COLOUR]
    if not len(cloud) or any(cloud.attributes[name].any() for name in bands):
        return cloud
    return replace(
        cloud, attributes={name: each for name, each in cloud.attributes.items() if name not in bands}
    )


def write(path: Path, stream: Stream) -> Lost:
    import laspy

    like = stream.like
    if not np.isfinite(like.points).all():
        raise InputError("LAS cannot hold coordinates that are not finite: drop those rows, or write PLY.")
    is_new = like.las_header is None
    header, of_header = (new_header(like), Lost()) if is_new else kept_header(like)
    of_crs = write_crs(header, like.crs)
    sources, of_fields = place_attributes(like, header)
    sources = {field: source for field, source in sources.items() if field not in of_header}
    respelled = spell_in_ascii(header)
    header.scales, header.offsets, exact = choose_grid(stream)
    is_compressed = path.suffix.lower() == ".laz"
    with (
        path.open("wb") as file,
        laspy.open(file, "w", header=header, do_compress=is_compressed, closefd=False) as writer,
    ):
        for chunk in stream.chunks:
            writer.write_points(_table(chunk, header, sources, is_new))
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
        if (offset := waveform_offset(header)) is not None:
            writer.header.start_of_waveform_data_packet_record = writer.header.start_of_first_evlr + offset
    rounded = [f"digits of the coordinates below {header.scales.max():g}"] * (not exact)
    return Lost(
        [*of_fields, *of_header, *of_crs, *rounded],
        [*of_fields.notes, *of_header.notes, *of_crs.notes, *respelled],
    )


def _head(file: BinaryIO, path: Path) -> PointCloud:
    size = path.stat().st_size
    header, notes = read_header(file, size), []
    if not header.are_points_compressed:
        width, start = header.point_format.dtype().itemsize, header.offset_to_point_data
        end = header.start_of_first_evlr if header.evlrs else size
        records.check_length(header.point_count, (end - start) // width)
        if start <= header.start_of_waveform_data_packet_record < end:
            end = header.start_of_waveform_data_packet_record
        if (spare := (end - start) // width - header.point_count) > 0:
            notes.append(
                f"It has room for {spare:,} more points than its header counts, which were not read."
            )
    crs, crs_notes = read_crs(header)
    no_data = extra.read_no_data(header)
    return PointCloud(
        np.empty((0, 3)), {}, crs, las_header=header, no_data=no_data, notes=(*notes, *crs_notes)
    )


def _point_records(file: BinaryIO, header: Any, size: int) -> Iterator[np.ndarray]:
    if header.are_points_compressed:
        yield from laz.blocks(file, header, size)
        return
    kind = header.point_format.dtype()
    rows = laz.BYTES_AT_A_TIME // kind.itemsize
    file.seek(header.offset_to_point_data)
    for start in range(0, header.point_count, rows):
        yield np.fromfile(file, kind, min(rows, header.point_count - start))


def _as_cloud(array: np.ndarray, head: PointCloud) -> PointCloud:
    import laspy

    header = head.las_header
    table = laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets)
    attributes: dict[str, np.ndarray] = {}
    for info in header.point_format.dimensions:
        if not info.is_standard:
            values = extra.scaled(array[info.name].reshape(len(array), info.num_elements), info)
            attributes.update(zip(extra.column_names(info), map(np.array, values.T), strict=True))
        elif info.name not in COORDINATES:
            attributes[info.name] = np.array(table[info.name])
    with np.errstate(over="ignore"):
        return replace(head, points=np.column_stack([table.x, table.y, table.z]), attributes=attributes)


def _table(chunk: PointCloud, header: Any, sources: dict[str, Source], is_new: bool) -> Any:
    import laspy

    table = laspy.ScaleAwarePointRecord.zeros(len(chunk), header=header)
    for name, values in zip(COORDINATES, ((chunk.points - header.offsets) / header.scales).T, strict=True):
        table[name] = np.rint(values).astype(np.int32)
    if is_new:  # Viewers hide points of return 0.
        table["return_number"][:] = table["number_of_returns"][:] = 1
    fill(table, sources, chunk.columns())
    return table
