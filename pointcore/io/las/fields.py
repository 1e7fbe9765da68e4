"""Which field of a LAS point each attribute goes into."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointcore.io import renaming
from pointcore.io.cloud import PointCloud
from pointcore.io.colours import factor_to_16_bits
from pointcore.io.las import extra_bytes as extra
from pointcore.io.lost import Lost
from pointcore.io.names import COLOUR, find, subject
from pointcore.io.precision import is_whole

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
    columns, left = cloud.columns(), _field_names(cloud)
    no_data = extra.read_no_data(header) | cloud.no_data
    sources, notes = _fill_fields(columns, left, header)
    sources |= _add_fields(columns, left, header)
    fields = {source.names[0]: field for field, source in sources.items() if not source.names[1:]}
    notes += renaming.renamed(fields)
    for factor in sorted({source.factor for source in sources.values()} - {1}):
        stretched = subject([source.names[0] for source in sources.values() if source.factor == factor])
        notes.append(f"{stretched} stretched to LAS's range of 0 to 65,535: multiplied by {factor:,}.")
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


def _field_names(cloud: PointCloud) -> dict[str, str]:
    """Returns a name in ASCII for each attribute of numbers. laspy cannot write a colon, which E57's have."""
    words = {name: renaming.prefixed(re.sub(r"[^!-~]+|:", "_", name)) for name in cloud.numbers()}
    return renaming.distinct({name: word[:LONGEST_NAME] for name, word in words.items()}, LONGEST_NAME)


def _fill_fields(
    columns: dict[str, np.ndarray], left: dict[str, str], header: Any
) -> tuple[dict[str, Source], list[str]]:
    """Takes from `left` what the header's own fields hold exactly, and drops its unused extra bytes."""
    dimensions = [info for info in header.point_format.dimensions if info.name not in COORDINATES]
    colour = [columns[name] for band in COLOUR if (name := find(left, band))]
    sources, notes = {}, []
    for info in sorted(dimensions, key=lambda info: info.name not in left):  # Exact names choose first.
        names = [find(left, info.name) or info.name] if info.is_standard else extra.column_names(info)
        if not left.keys() >= set(names) or ":" in info.name:
            continue
        bands = colour if info.name in COLOUR else [columns[names[0]]]
        source = Source(names, factor_to_16_bits(bands) if info.is_standard and info.name in BANDS else 1)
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
        fields.append(laspy.ExtraBytesParams(word, columns[name].dtype))
        sources[word] = Source([name])
    if fields:  # laspy then describes all extra bytes anew, without what it did not understand of them.
        header.add_extra_dims(fields)
    return sources


def _is_integer(info: Any) -> bool:
    return bool(info.kind.name != "FloatingPoint")


def _holds(values: np.ndarray, info: Any) -> bool:
    if info.kind.name != "BitField":
        return (values.dtype == info.dtype.base and info.scales is None) or extra.holds(values, info)
    return is_whole(values) and bool(((values >= 0) & (values <= info.max)).all())
