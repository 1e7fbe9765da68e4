"""LAS and LAZ."""

from pathlib import Path
from typing import Any, BinaryIO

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


def read(path: Path) -> PointCloud:
    import laspy

    with path.open("rb") as file:
        size = path.stat().st_size
        header = read_header(file, size)
        array, notes = _point_records(file, header, size)
    table = laspy.ScaleAwarePointRecord(array, header.point_format, header.scales, header.offsets)
    attributes: dict[str, np.ndarray] = {}
    for info in header.point_format.dimensions:
        if not info.is_standard:
            values = extra.scaled(array[info.name].reshape(len(array), info.num_elements), info)
            attributes.update(zip(extra.column_names(info), map(np.array, values.T), strict=True))
        elif info.name not in COORDINATES:
            attributes[info.name] = np.array(table[info.name])
    bands = [name for name in header.point_format.standard_dimension_names if name in COLOUR]
    if len(array) and not any(attributes[name].any() for name in bands):  # Unused, and not black.
        attributes = {name: values for name, values in attributes.items() if name not in bands}
    with np.errstate(over="ignore"):
        points = np.column_stack([table.x, table.y, table.z])
    crs, crs_notes = read_crs(header)
    no_data = extra.read_no_data(header)
    return PointCloud(points, attributes, crs, las_header=header, no_data=no_data, notes=(*notes, *crs_notes))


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


def _point_records(file: BinaryIO, header: Any, size: int) -> tuple[np.ndarray, list[str]]:
    kind, start = header.point_format.dtype(), header.offset_to_point_data
    if header.are_points_compressed:
        return np.concatenate([np.empty(0, kind), *laz.blocks(file, header, size)]), []
    end = header.start_of_first_evlr if header.evlrs else size
    records.check_length(header.point_count, (end - start) // kind.itemsize)
    if start <= header.start_of_waveform_data_packet_record < end:
        end = header.start_of_waveform_data_packet_record
    spare = (end - start) // kind.itemsize - header.point_count
    file.seek(start)
    notes = [f"It has room for {spare:,} more points than its header counts, which were not read."]
    return np.fromfile(file, kind, header.point_count), notes * (spare > 0)


def _table(chunk: PointCloud, header: Any, sources: dict[str, Source], is_new: bool) -> Any:
    import laspy

    table = laspy.ScaleAwarePointRecord.zeros(len(chunk), header=header)
    for name, values in zip(COORDINATES, ((chunk.points - header.offsets) / header.scales).T, strict=True):
        table[name] = np.rint(values).astype(np.int32)
    if is_new:  # Viewers hide points of return 0.
        table["return_number"][:] = table["number_of_returns"][:] = 1
    fill(table, sources, chunk.columns())
    return table
