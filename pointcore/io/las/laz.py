"""Decompresses LAZ. lazrs believes the sizes that a file states, and a wrong one ends the whole process."""

import struct
from collections.abc import Iterator
from itertools import accumulate, compress
from typing import Any, BinaryIO

import numpy as np

from pointcore.io import records
from pointcore.io.las.input_header import damaged, read_struct, require
from pointcore.messages.errors import InputError

BYTES_AT_A_TIME = 1 << 25
# Of the LASzip record: its compressor and points in a chunk. Then each item's type and size.
SETTINGS, ITEM = struct.Struct("<H10xI18x"), struct.Struct("<HH2x")
CHUNK_SIZE_AT, USUAL_CHUNK_SIZE, VARIABLE = 12, 50_000, (0, 2**32 - 1)
UNCHUNKED, CHUNKED, LAYERED = 1, 2, 3
# By the type of an item of LAS 1.4. Extra bytes have a layer each.
LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}
OFFSET, CHUNK_COUNT = struct.Struct("<q"), struct.Struct("<4xI")


def blocks(file: BinaryIO, header: Any, size: int) -> Iterator[np.ndarray]:
    """Yields the records of the points, so that memory grows with those found and not those claimed."""
    import lazrs

    found = header.vlrs.extract("LasZipVlr")
    if not header.point_count:
        return
    require(found, "list of records")
    rows = BYTES_AT_A_TIME // header.point_format.size
    try:
        decompressor = _decompressor(file, header, size, bytearray(found[0].record_data), rows)
        for start in range(0, header.point_count, rows):
            block = bytearray(min(rows, header.point_count - start) * header.point_format.size)
            decompressor.decompress_many(block)
            yield np.frombuffer(block, header.point_format.dtype())
    except lazrs.LazrsError as error:
        raise damaged(f"compressed points ({error})") from error


def _decompressor(file: BinaryIO, header: Any, size: int, settings: bytearray, rows: int) -> Any:
    import lazrs

    fields = header.point_format
    expected = lazrs.LazVlr.new_for_compression(fields.id, fields.num_extra_bytes).record_data()
    require(len(settings) >= len(expected), "LASzip record")
    compressor, chunk_size = SETTINGS.unpack_from(settings)
    items = list(ITEM.iter_unpack(expected[SETTINGS.size :]))
    count_at = slice(SETTINGS.size - 2, SETTINGS.size)
    stated = list(ITEM.iter_unpack(settings[SETTINGS.size : len(expected)]))
    require(stated == items and settings[count_at] == expected[count_at], "LASzip record")
    if compressor not in ((CHUNKED, LAYERED) if fields.id >= 6 else (UNCHUNKED, CHUNKED)):
        raise InputError(f"its LAZ compressor, {compressor}, is unknown. Decompress it with LASzip.")
    chunks = []
    if compressor == UNCHUNKED:  # LASzip 1 leaves the size 0, for which lazrs wants a table of chunks.
        struct.pack_into("<I", settings, CHUNK_SIZE_AT, USUAL_CHUNK_SIZE)
        _check_code(file, header.offset_to_point_data + fields.size)
    elif _has_chunk_table(file, header, size):
        file.seek(header.offset_to_point_data)
        chunks = lazrs.read_chunk_table(file, lazrs.LazVlr(bytes(settings)))
        records.check_length(header.point_count, sum(count for count, _ in chunks))
        require(sum(length for _, length in chunks) <= size, "table of chunks")
        layers = sum(LAYERS.get(kind, each) for kind, each in items) if fields.id >= 6 else 0
        _check_chunks(file, header, size, chunks, layers)
    else:  # The writer was stopped before the table. Chunks of one size and no layers are safe without it.
        require(chunk_size not in VARIABLE and fields.id < 6, "table of chunks")
        _check_code(file, header.offset_to_point_data + OFFSET.size + fields.size)
    file.seek(header.offset_to_point_data)
    # The parallel one makes room for a whole chunk of the stated size.
    is_parallel = len(chunks) > 1 and max(count for count, _ in chunks) <= rows
    return (lazrs.ParLasZipDecompressor if is_parallel else lazrs.LasZipDecompressor)(file, bytes(settings))


def _has_chunk_table(file: BinaryIO, header: Any, size: int) -> bool:
    """A writer that cannot seek puts the table's offset at the end of the file."""
    for place in (header.offset_to_point_data, size - OFFSET.size):
        (start,) = read_struct(file, OFFSET, place, size, "compressed points")
        if start <= header.offset_to_point_data:
            continue
        if place > header.offset_to_point_data and start > size:
            break
        (count,) = read_struct(file, CHUNK_COUNT, start, size, "table of chunks")
        require(count <= size // header.point_format.size + 1, "table of chunks")
        return True
    return False


def _check_chunks(file: BinaryIO, header: Any, size: int, chunks: list[tuple[int, int]], layers: int) -> None:
    """A chunk holds its first point and one code, or with layers a count, their sizes and a code each."""
    head = struct.Struct(f"<{header.point_format.size + 4}x{layers}I")
    start = header.offset_to_point_data + OFFSET.size
    for count, length in chunks:
        if count and layers:
            sizes = read_struct(file, head, start, size, "compressed points")
            require(head.size + sum(sizes) == length, "compressed points")
            for place in compress(accumulate(sizes, initial=start + head.size), sizes):
                _check_code(file, place)
        elif count:
            _check_code(file, start + header.point_format.size)
        start += length


def _check_code(file: BinaryIO, start: int) -> None:
    """No arithmetic code starts with 32 set bits. On those, lazrs prints a panic."""
    file.seek(start)
    require(file.read(4) != b"\xff" * 4, "compressed points")
