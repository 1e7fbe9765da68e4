"""The record that describes a LAS file's extra bytes. laspy drops its no-data values."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pointcore.io import precision

RECORD = ("LASF_Spec", 4)
DESCRIPTOR = np.dtype(
    {
        "names": ["type", "options", "name", "no_data", "range", "description"],
        "formats": ["u1", "u1", "S32", ("u1", 24), ("u1", 48), "S32"],
        "offsets": [2, 3, 4, 40, 64, 160],
        "itemsize": 192,
    }
)
MOST_FIELDS = 65535 // DESCRIPTOR.itemsize
HAS_NO_DATA, HAS_RANGE = 0b1, 0b110


def column_names(info: Any) -> list[str]:
    """Returns the attribute for each element of a laspy dimension."""
    return [info.name] if info.num_elements == 1 else [f"{info.name}_{n}" for n in range(info.num_elements)]


def scaled(stored: np.ndarray, info: Any) -> np.ndarray:
    return stored if info.scales is None else stored * info.scales + info.offsets


def unscaled(values: np.ndarray, info: Any) -> np.ndarray:
    """Returns the nearest that the field can store. Only `scaled` tells whether that is near enough."""
    with np.errstate(all="ignore"):
        values = values if info.scales is None else (values - info.offsets) / info.scales
        is_rounded = values.dtype.kind == "f" and info.dtype.base.kind != "f"
        return (np.rint(values) if is_rounded else values).astype(info.dtype.base)


def holds(values: np.ndarray, info: Any) -> bool:
    if info.scales is None:
        return precision.holds(info.dtype.base, values)
    back = scaled(unscaled(values, info), info)
    return bool(np.isclose(back, values, rtol=0, atol=1e-3 * abs(info.scales), equal_nan=True).all())


def read_no_data(header: Any) -> dict[str, float]:
    """Returns the values as the attributes have them: the record's are before scale and offset."""
    no_data: dict[str, float] = {}
    for descriptor, stored, info in _descriptors(header, _content(header)):
        if descriptor["options"] & HAS_NO_DATA:
            with np.errstate(over="ignore"):
                values = scaled(stored.astype(info.dtype.base), info)
            no_data.update(zip(column_names(info), values.tolist(), strict=True))
    return no_data


def write_no_data(header: Any, no_data: Mapping[str, float], sources: Mapping[str, list[str]]) -> list[str]:
    """Finishes the record, once it has every field. Returns the attributes whose no-data value it holds."""
    import laspy

    content, written = _content(header), []
    for descriptor, stored, info in _descriptors(header, content):
        # The input's range need not be the output's, and laspy takes it from a chunk's first point.
        descriptor["options"] &= 0xFF ^ (HAS_RANGE | HAS_NO_DATA)
        descriptor["range"] = 0
        if all(name in no_data for name in sources[info.name]):
            values = np.array([no_data[name] for name in sources[info.name]])
            if holds(values, info) or info.dtype.base.kind == "f":
                stored[:] = unscaled(values, info)
                descriptor["options"] |= HAS_NO_DATA
                written += sources[info.name]
    if content:
        number = header.vlrs.index("ExtraBytesVlr")
        header.vlrs[number] = laspy.VLR(*RECORD, header.vlrs[number].description, bytes(content))
    return written


def _content(header: Any) -> bytearray:
    found = header.vlrs.get("ExtraBytesVlr")
    return bytearray(found[0].record_data_bytes() if found else b"")


def _descriptors(header: Any, content: bytearray) -> Iterator[tuple[Any, np.ndarray, Any]]:
    """Yields views of each descriptor and of its no-data values, and its dimension. Type 0 has no options."""
    dimensions = header.point_format.extra_dimensions
    for descriptor, info in zip(np.frombuffer(content, DESCRIPTOR), dimensions, strict=False):
        if descriptor["type"]:
            yield (
                descriptor,
                descriptor["no_data"].view(f"<{info.dtype.base.kind}8")[: info.num_elements],
                info,
            )
