"""PCL's PCD. Its packed colour is red, green, blue and alpha here, and its normals are nx, ny and nz."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.io import crs, records
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.names import AXES, COLOUR, NORMAL, find, find_all

PCL_NORMAL = ("normal_x", "normal_y", "normal_z")
PACKED = ("blue", "green", "red", "alpha")  # From the lowest byte.
PADDING = "#$%&~~"  # How pypcd4 starts the name of a field "_".
LZF_BEST_RATIO = 100


def read(path: Path) -> PointCloud:
    import pypcd4

    for claimed in re.findall(r"(?m)^POINTS +(\d+)", records.header_text(path))[:1]:
        records.check_length(int(claimed), path.stat().st_size * LZF_BEST_RATIO // 12)
    # The library refuses older versions, though they differ in nothing that it reads.
    content = re.sub(rb"(?m)^VERSION .*", b"VERSION 0.7", path.read_bytes(), count=1)
    file = pypcd4.PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(content)))
    table = np.atleast_1d(file.pc_data)
    records.check_length(file.metadata.points, len(table))
    renamed = dict(zip(PCL_NORMAL, NORMAL, strict=True))
    columns = []
    for name in table.dtype.names or ():
        if name in ("rgb", "rgba") and table.dtype[name].itemsize == 4:
            channels = dict(zip(PACKED, _bytes_of(table[name]).T, strict=True))
            columns += [(channel, channels[channel]) for channel in (*COLOUR, "alpha")[: len(name)]]
        elif not name.startswith(PADDING):
            columns.append((renamed.get(name, name), table[name]))
    return PointCloud.from_columns(columns)


def write(path: Path, stream: Stream) -> list[str]:
    import pypcd4

    like = stream.like
    names = records.field_names(like)
    names |= dict(zip(find_all(names, NORMAL) or (), PCL_NORMAL, strict=False))
    channels = [*(find_all(names, PACKED[:3]) or ()), *filter(None, [find(names, "alpha")])]
    if len(channels) < 3 or any(like.attributes[name].dtype != np.uint8 for name in channels):
        channels = []
    coordinate_type = np.float32 if _fits_float32(stream) else np.float64

    def fields(chunk: PointCloud) -> dict[str, np.ndarray]:
        columns = chunk.columns()
        table = {word: columns[name] for name, word in names.items() if name not in channels}
        table |= {word: values.astype(np.float32) for word, values in table.items() if values.dtype == "f2"}
        table |= {axis: table[axis].astype(coordinate_type) for axis in AXES}
        if channels:
            packed: Any = sum(columns[name].astype(np.uint32) << 8 * n for n, name in enumerate(channels))
            table |= {"rgba": packed} if len(channels) == 4 else {"rgb": packed.view(np.float32)}
        return table

    types: dict[str, Any] = {word: values.dtype for word, values in fields(like.take(np.arange(0))).items()}
    header = pypcd4.MetaData(
        fields=tuple(types),
        size=tuple(kind.itemsize for kind in types.values()),
        type=tuple(kind.kind.upper() for kind in types.values()),
        count=(1,) * len(types),
        points=stream.count,
        width=stream.count,
        data=pypcd4.Encoding.BINARY,
    )
    with path.open("wb") as file:
        file.write(header.compose_header().encode("ascii"))
        for chunk in stream.chunks:
            file.write(records.pack(fields(chunk), header.build_dtype()))
    return [name for name in like.attributes if name not in names] + [crs.LOST] * bool(like.crs)


def _bytes_of(colours: np.ndarray) -> np.ndarray:
    """As text, PCL prints a float colour's bits as an integer. True bits never make a whole number."""
    if colours.dtype.kind == "f" and np.all((colours == np.round(colours)) & (abs(colours - 2**31) <= 2**31)):
        colours = colours.astype(np.float64).clip(0, 2**32 - 1).astype("<u4")
    return np.ascontiguousarray(colours).view(np.uint8).reshape(-1, 4)


def _fits_float32(stream: Stream) -> bool:
    """PCL's point types read only float32, so that is used wherever it loses nothing."""
    points = stream.like.points
    with np.errstate(over="ignore"):
        narrow = points.astype(np.float32)
    step = np.spacing(np.max(abs(narrow), axis=0, initial=0, where=np.isfinite(narrow)))
    return np.array_equal(narrow, points, equal_nan=True) and bool((step <= stream.resolution).all())
