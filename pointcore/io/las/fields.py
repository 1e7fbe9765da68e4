"""Which field of a LAS point each attribute goes into."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointcore.io import records
from pointcore.io.cloud import PointCloud
from pointcore.io.las import extra_bytes as extra
from pointcore.io.lost import Lost
from pointcore.io.names import COLOUR, find

COORDINATES = ("X", "Y", "Z")
BANDS = (*COLOUR, "nir")
LONGEST_NAME = 32


@dataclass(frozen=True)
class Source:
    """The attributes that fill a field, one for each of its elements, and what they are multiplied by."""

    names: list[str]
    factor: int = 1

    def values(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        values = [columns[name] for name in self.names]
        table = np.column_stack(values) if values[1:] else values[0]
        return table if self.factor == 1 else np.rint(table.astype(np.float64) * self.factor)


def place_attributes(cloud: PointCloud, header: Any) -> tuple[dict[str, Source], Lost]:
    """Returns the source of each field, and gives the header the extra bytes that the cloud needs."""
    columns, words = cloud.columns(), records.field_names(cloud, LONGEST_NAME)
    no_data = extra.read_no_data(header) | cloud.no_data
    left = {name: _openable(word) for name, word in words.items() if name in cloud.attributes}
    sources, notes = _fill_fields(columns, left, header)
    sources |= _add_fields(columns, left, header)
    fields = {source.names[0]: field for field, source in sources.items() if not source.names[1:]}
    notes += records.renamed(fields)
    if stretched := [source.names[0] for source in sources.values() if source.factor > 1]:
        notes.append(f"The values of {', '.join(stretched)} are stretched to LAS's range of 0 to 65,535.")
    bands = [sources[band].values(columns) for band in COLOUR if band in sources]
    if len(cloud) and bands and not any(band.any() for band in bands):
        notes.append("Every colour is black, which in LAS stands for no colour.")
    written = extra.write_no_data(header, no_data, {field: each.names for field, each in sources.items()})
    placed = {name for source in sources.values() for name in source.names}
    lost = [name for name in cloud.attributes if name not in placed]
    lost += [f"the no-data value of {name}" for name in cloud.no_data if name in placed - set(written)]
    return sources, Lost(lost, notes)


def fill(table: Any, sources: dict[str, Source], columns: dict[str, np.ndarray]) -> None:
    """Sets the fields of a laspy record."""
    for field, source in sources.items():
        info, values = table.point_format.dimension_by_name(field), source.values(columns)
        if info.is_standard:
            table[field] = values.astype(np.int64) if _is_integer(info) else values
        else:  # By name, laspy would take "return_num" for its old name of a standard field.
            table.array[field] = extra.unscaled(values, info).reshape(table.array[field].shape)


def _fill_fields(
    columns: dict[str, np.ndarray], left: dict[str, str], header: Any
) -> tuple[dict[str, Source], list[str]]:
    """Takes from `left` what the header's own fields hold exactly, and drops its unused extra bytes."""
    dimensions = [info for info in header.point_format.dimensions if info.name not in COORDINATES]
    colours = [columns[name] for band in COLOUR if (name := find(left, band))]
    sources, notes = {}, []
    for info in sorted(dimensions, key=lambda info: info.name not in left):  # Exact names choose first.
        names = [find(left, info.name) or info.name] if info.is_standard else extra.column_names(info)
        if not left.keys() >= set(names) or ":" in info.name:
            continue
        bands = colours if info.name in COLOUR else [columns[names[0]]]
        source = Source(names, _full_range_factor(bands) if info.is_standard and info.name in BANDS else 1)
        if source.factor > 1 or _holds(source.values(columns), info):
            sources[info.name] = source
            for name in names:
                del left[name]
        elif info.is_standard:
            notes.append(f"LAS's field {info.name!r} cannot hold {names[0]!r}, which becomes extra bytes.")
    if unused := [info.name for info in dimensions if not info.is_standard and info.name not in sources]:
        header.remove_extra_dims(unused)
    return sources, notes


def _add_fields(columns: dict[str, np.ndarray], left: dict[str, str], header: Any) -> dict[str, Source]:
    import laspy

    taken = {*header.point_format.dimension_names, *header.point_format.dtype().names}
    room = extra.MOST_FIELDS - len(list(header.point_format.extra_dimensions))
    sources, fields = {}, []
    for name, base in list(left.items())[: max(room, 0)]:
        word, number = base, 1
        while word in taken or (word != base and word in left.values()):
            word, number = f"extra{number if number > 1 else ''}_{base}"[:LONGEST_NAME], number + 1
        taken.add(word)
        kind = np.promote_types(columns[name].dtype, np.float32 if columns[name].dtype.kind == "f" else bool)
        fields.append(laspy.ExtraBytesParams(word, kind))
        sources[word] = Source([name])
    if fields:  # laspy then describes all extra bytes anew, without what it did not understand of them.
        header.add_extra_dims(fields)
    return sources


def _openable(word: str) -> str:
    """laspy cannot write a colon, which E57's extensions have. PDAL needs a letter first."""
    return (word if word[0].isalpha() else f"field_{word}").replace(":", "_")[:LONGEST_NAME]


def _full_range_factor(bands: list[np.ndarray]) -> int:
    """LAS colours run to 65,535."""
    if all(band.dtype.kind == "f" and ((band >= 0) & (band <= 1)).all() for band in bands):
        return 65535
    return 257 if all(band.dtype == np.uint8 for band in bands) else 1


def _is_integer(info: Any) -> bool:
    return bool(info.kind.name != "FloatingPoint")


def _holds(values: np.ndarray, info: Any) -> bool:
    if info.kind.name != "BitField":
        return (values.dtype == info.dtype.base and info.scales is None) or extra.holds(values, info)
    is_whole = values.dtype.kind != "f" or (values == np.rint(values)).all()
    return bool(is_whole and ((values >= 0) & (values <= info.max)).all())
