"""PCL's PCD. Its packed colour is red, green, blue and alpha here, and its normals are nx, ny and nz."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.io import fields, records, rows
from pointcore.io.cloud import PointCloud, Stream, split
from pointcore.io.colours import CHANNELS
from pointcore.io.lost import Lost
from pointcore.io.names import NORMAL
from pointcore.io.pcd import parser
from pointcore.io.pcd.parser import DEFAULT_VIEWPOINT, PACKED_NAMES, PADDING
from pointcore.io.precision import holds

PCL_NORMAL = ("normal_x", "normal_y", "normal_z")
PCL_FLOATS = ("intensity", "curvature")  # Its point types take these as float32 only.
PACKED = ("blue", "green", "red", "alpha")  # From the lowest byte.
DOUBLES = (
    "Coordinates stay float64, since float32 would round them. PCL's point types cannot read them, and "
    "Open3D's o3d.io reads zeros: use o3d.t.io or PDAL, or write PLY."
)


def read(path: Path) -> PointCloud:
    file = parser.parse(rows.content_of(path))
    names = {field.name for field in file.fields}
    normals = names >= set(PCL_NORMAL) and names.isdisjoint(NORMAL)
    renamed = dict(zip(PCL_NORMAL, NORMAL, strict=True)) if normals else {}
    columns = []
    for field, table in zip(file.fields, file.tables, strict=True):
        if field.is_packed_colour and names.isdisjoint(CHANNELS[: len(field.name)]):
            channels = dict(zip(PACKED, np.ascontiguousarray(table).view(np.uint8).T, strict=True))
            columns += [(channel, channels[channel]) for channel in CHANNELS[: len(field.name)]]
            names |= set(CHANNELS)
        elif field.name != PADDING:
            columns += split(renamed.get(field.name, field.name), table[:, 0] if field.width == 1 else table)
    cloud = PointCloud.from_columns(columns, viewpoint=file.viewpoint)
    cloud.notes += file.notes
    return cloud


def write(path: Path, stream: Stream) -> Lost:
    like, (chosen, notes) = stream.like, fields.choose(stream, reserved=PACKED_NAMES)
    notes += fields.retype(chosen, like, _pcl_types(chosen, like))
    notes += [DOUBLES] * (chosen["x"].type == np.float64)
    channels = [name for name in PACKED if name in chosen and chosen[name].full_scale]
    normals = chosen.keys() >= set(NORMAL) and set(map(str.lower, chosen)).isdisjoint(PCL_NORMAL)
    renamed = dict(zip(NORMAL, PCL_NORMAL, strict=True)) if normals else {}

    def table_of(chunk: PointCloud) -> dict[str, np.ndarray]:
        columns = fields.values(chosen, chunk)
        table = {renamed.get(word, word): values for word, values in columns.items() if word not in channels}
        if channels:
            packed: Any = sum(columns[name].astype(np.uint32) << 8 * n for n, name in enumerate(channels))
            table |= {"rgba": packed} if len(channels) == 4 else {"rgb": packed.view(np.float32)}
        return table

    types = {word: values.dtype for word, values in table_of(like.take(np.arange(0))).items()}
    header: dict[str, Iterable[object]] = {
        "VERSION": ["0.7"],
        "FIELDS": types,
        "SIZE": [kind.itemsize for kind in types.values()],
        "TYPE": [kind.kind.upper() for kind in types.values()],
        "COUNT": [1] * len(types),
        "WIDTH": [stream.count],
        "HEIGHT": [1],
        "VIEWPOINT": DEFAULT_VIEWPOINT if like.viewpoint is None else map(float, like.viewpoint),
        "POINTS": [stream.count],
        "DATA": ["binary"],
    }
    dtype = np.dtype([(word, kind.newbyteorder("<")) for word, kind in types.items()])
    with path.open("wb") as file:
        file.writelines(f"{key} {' '.join(map(str, words))}\n".encode() for key, words in header.items())
        for chunk in stream.chunks:
            file.write(records.pack(table_of(chunk), dtype))
    return Lost(fields.left_out(chosen, like), notes)


def _pcl_types(chosen: dict[str, fields.Field], like: PointCloud) -> dict[str, str]:
    """Returns the fields that need another type for PCL's sake."""
    columns, types = like.columns(), {}
    for word, (source, kind, _) in chosen.items():
        if word in PCL_FLOATS and chosen["x"].type == np.float32 and holds("f4", columns[source]):
            types[word] = "f4"
        elif kind.kind != "f" and kind.itemsize == 8 and holds("i4", columns[source]):
            types[word] = "i4"  # PCL's own tools fail on 64-bit integers.
    return types
