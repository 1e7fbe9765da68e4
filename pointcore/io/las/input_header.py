"""Reads a LAS header. laspy believes its counts and sizes, so they are first held against the file's size."""

import struct
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from pointcore.io.decoding import decode
from pointcore.io.las import extra_bytes as extra
from pointcore.messages.errors import InputError

# The signature, the header's size, the offset of the points, the number of records, and that of points.
START = struct.Struct("<4s90xHII3xI")
# A record's user, number and length.
VLR_HEAD, EVLR_HEAD = struct.Struct("<2x16sHH32x"), struct.Struct("<2x16sHQ32x")


def read_header(file: BinaryIO, size: int) -> Any:
    import laspy

    if file.read(4) != b"LASF":
        raise InputError("it does not start as LAS does. Give it the extension of its format.")
    _, header_size, points_start, vlr_count, legacy_count = read_struct(file, START, 0, size, "header")
    require(header_size <= points_start <= size, "header")
    file.seek(0)
    content = bytearray(file.read(points_start))
    start = header_size
    for _ in range(vlr_count):
        user, number, length = read_struct(file, VLR_HEAD, start, points_start, "list of records")
        content[start + 2 : start + 18] = _as_utf8(user, 16)
        start += VLR_HEAD.size + length
        if (user.rstrip(b"\0").decode("latin-1"), number) == extra.RECORD and start <= points_start:
            count = length // extra.DESCRIPTOR.itemsize
            descriptors = np.frombuffer(content, extra.DESCRIPTOR, count, start - length)
            for text in ("name", "description"):
                descriptors[text] = [_as_utf8(each, 32) for each in descriptors[text]]
    try:
        header = laspy.LasHeader.read_from(BytesIO(content))
        header.point_format.dtype()
    except (laspy.LaspyException, ValueError, TypeError, ArithmeticError, struct.error) as error:
        raise damaged(f"header ({type(error).__name__}: {error})") from error
    for info in header.point_format.extra_dimensions:
        is_finite = info.scales is None or np.isfinite([info.scales, info.offsets]).all()
        require(info.name and info.num_elements and is_finite, "description of extra bytes")
    require(np.isfinite([header.scales, header.offsets]).all() and header.scales.all(), "scale or offset")
    header.point_count = header.point_count or legacy_count
    start = header.start_of_first_evlr
    for _ in range(header.number_of_evlrs):
        start += EVLR_HEAD.size + read_struct(file, EVLR_HEAD, start, size, "list of extended records")[2]
        require(points_start <= header.start_of_first_evlr and start <= size, "list of extended records")
    try:
        header.read_evlrs(file)
    except UnicodeDecodeError as error:
        raise damaged("list of extended records") from error
    return header


def read_struct(file: BinaryIO, layout: struct.Struct, start: int, end: int, part: str) -> tuple[Any, ...]:
    require(0 <= start <= end - layout.size, part)
    file.seek(start)
    return layout.unpack(file.read(layout.size))


def require(condition: Any, part: str) -> None:
    if not condition:
        raise damaged(part)


def damaged(part: str) -> InputError:
    return InputError(f"it is cut short, or damaged in its {part}. Copy or export it again.")


def _as_utf8(text: bytes, length: int) -> bytes:
    whole = text.partition(b"\0")[0]
    whole = whole if whole.isascii() else decode(whole).encode()
    return whole[:length].decode(errors="ignore").encode().ljust(length, b"\0")
