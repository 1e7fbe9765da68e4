"""E57: every scan of a file, in the file's common frame. An invalid row has NaN for coordinates."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pointcore.io import records
from pointcore.io.cloud import PointCloud
from pointcore.io.colours import factor_to_16_bits
from pointcore.io.crs import as_crs, not_understood
from pointcore.io.names import COLOUR, NORMAL
from pointcore.messages.errors import InputError

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
RENAMED = dict(
    zip(
        ("colorRed", "colorGreen", "colorBlue", "normalX", "normalY", "normalZ"), COLOUR + NORMAL, strict=True
    )
)
INTEGERS = (np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int32, np.int64)


def read(path: Path) -> PointCloud:
    try:
        from pye57 import libe57
    except ModuleNotFoundError:
        raise InputError('E57 needs pye57: install it, or this package with its extra "e57".') from None

    try:
        file = libe57.ImageFile(str(path), "r")
        try:
            return _cloud(file, path.stat().st_size)
        finally:
            file.close()
    except (libe57.E57Exception, UnicodeDecodeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"it is damaged, or not E57: {cause}. Copy or export it again.") from error


def _cloud(file: Any, size: int) -> PointCloud:
    root = file.root()
    nodes = [node for node in _children(root, "data3D") if node["points"].childCount()]
    records.check_length(sum(abs(node["points"].childCount()) for node in nodes), 8 * size)
    scans = [_scan(file, node) for node in nodes]
    cloud = scans[0] if len(scans) == 1 else _joined(scans)
    described = root["coordinateMetadata"].value().strip() if root.isDefined("coordinateMetadata") else ""
    crs, notes = as_crs(described), list(cloud.notes)
    if described and not crs:
        notes.append(not_understood(described))
    if images := len(_children(root, "images2D")):
        notes.append(f"Its images ({images}) were not read.")
    return replace(cloud, crs=crs, notes=tuple(notes))


def _scan(file: Any, node: Any) -> PointCloud:
    from pye57.utils import convert_spherical_to_cartesian

    fields, notes = _fields(file, node)
    cartesian = fields.keys() >= set(CARTESIAN)
    if not cartesian and not fields.keys() >= set(SPHERICAL):
        raise InputError(f"a scan has no coordinates, only {', '.join(fields)}. Export it with x, y and z.")
    axes = [fields.pop(name) for name in (CARTESIAN if cartesian else SPHERICAL)]
    points = np.stack(axes, axis=1, dtype=np.float64)
    points = points if cartesian else convert_spherical_to_cartesian(points)
    points[fields.get("cartesianInvalidState" if cartesian else "sphericalInvalidState", 0) != 0] = np.nan
    attributes: dict[str, np.ndarray] = {}
    for field, values in fields.items():
        name = RENAMED.get(field.rpartition(":")[2], field)  # Normals are an extension, under any prefix.
        attributes[field if name in attributes else name] = values
    scan = PointCloud(points, attributes | _colours(attributes, node), notes=tuple(notes))
    return _posed(scan, node) if node.isDefined("pose") else scan


def _fields(file: Any, node: Any) -> tuple[dict[str, np.ndarray], list[str]]:
    """Returns a scan's fields of numbers, each in the narrowest type that holds its stated range."""
    from pye57 import libe57

    points, buffers = node["points"], libe57.VectorSourceDestBuffer()
    count, fields, types, notes = points.childCount(), {}, {}, []
    for name, field in _leaves(libe57.StructureNode(points.prototype())):
        if isinstance(field, libe57.IntegerNode):
            types[name] = _narrowest(field.minimum(), field.maximum())
        elif isinstance(field, libe57.FloatNode | libe57.ScaledIntegerNode):
            is_single = isinstance(field, libe57.FloatNode) and field.precision() == libe57.E57_SINGLE
            types[name] = np.dtype(np.float32 if is_single else np.float64)
        else:
            notes.append(f"Its field {name!r} holds no numbers, and was not read.")
            continue
        # pye57 takes no int32, and would fill NumPy's usual int64 as if it were one.
        is_wide = types[name].kind != "f" and types[name].itemsize > 2
        fields[name] = np.empty(count, np.longlong if is_wide else types[name])
        buffers.append(libe57.SourceDestBuffer(file, name, fields[name], count, True, True))
    reader = points.reader(buffers)
    try:
        records.check_length(count, reader.read())
    finally:
        reader.close()
    # The view turns NumPy's longlong into its usual int64.
    typed = {name: fields[name].astype(kind, copy=False).view(kind) for name, kind in types.items()}
    return typed, notes


def _colours(attributes: dict[str, np.ndarray], node: Any) -> dict[str, np.ndarray]:
    """Returns whole-number bands in one type, as that tells 8-bit colour from 16-bit."""
    bands = {name: attributes[name] for name in COLOUR if name in attributes}
    if not bands or any(values.dtype.kind == "f" for values in bands.values()):
        return {}
    stated = 65535 if any(values.dtype == np.uint16 for values in bands.values()) else 0
    limit = _number(node, "colorLimits/colorRedMaximum", stated)
    highest = max(limit if limit <= 65535 else 0, *(values.max() for values in bands.values()))
    kind = _narrowest(min(values.min() for values in bands.values()), highest)
    return {name: values.astype(kind, copy=False) for name, values in bands.items()}


def _posed(scan: PointCloud, node: Any) -> PointCloud:
    from scipy.spatial.transform import Rotation

    position = np.array([_number(node, f"pose/translation/{axis}") for axis in "xyz"])
    quaternion = np.array([_number(node, f"pose/rotation/{part}") for part in "xyzw"])
    if not np.isfinite([*position, *quaternion]).all():
        raise InputError("a scan's pose is not finite. Export it again.")
    # Writers give a scan that is not turned no rotation, or one of zeros.
    rotation = Rotation.from_quat(quaternion) if quaternion.any() else Rotation.identity()
    matrix, attributes = rotation.as_matrix().T, dict(scan.attributes)
    if attributes.keys() >= set(NORMAL):
        normals = np.column_stack([attributes[name] for name in NORMAL])
        turned = (normals @ matrix).T.astype(np.result_type(normals, np.float32), order="C")
        attributes.update(zip(NORMAL, turned, strict=True))
    viewpoint = np.concatenate([position, np.roll(rotation.as_quat(), 1)])
    points = scan.points @ matrix if quaternion[:3].any() else scan.points
    points += position
    return replace(scan, points=points, attributes=attributes, viewpoint=viewpoint)


def _joined(scans: list[PointCloud]) -> PointCloud:
    notes = [note for scan in scans for note in scan.notes]
    if scans:
        notes.append(f"Its {len(scans)} scans were joined, and the positions of their sensors left out.")
    attributes = {}
    for name in dict.fromkeys(name for scan in scans for name in scan.attributes):
        held = {n: scan.attributes[name] for n, scan in enumerate(scans) if name in scan.attributes}
        if name in COLOUR and len({values.dtype for values in held.values()}) > 1:
            held = {number: _as_16_bits(values) for number, values in held.items()}
            notes.append("Its scans' colours differ in depth, and were brought to 16 bits.")
        kind = np.result_type(*{values.dtype for values in held.values()})
        blank = np.nan if kind.kind == "f" else 0
        if len(held) < len(scans):
            notes.append(f"Only {len(held)} of its scans had {name!r}, which is {blank} in the others.")
        parts = [held[n] if n in held else np.full(len(scan), blank, kind) for n, scan in enumerate(scans)]
        attributes[name] = np.concatenate(parts)
    points = np.vstack([np.empty((0, 3)), *(scan.points for scan in scans)])
    return PointCloud(points, attributes, notes=tuple(dict.fromkeys(notes)))


def _as_16_bits(band: np.ndarray) -> np.ndarray:
    known = np.nan_to_num(band).clip(min=0)
    return np.rint(known.astype(np.float64) * factor_to_16_bits([known])).clip(0, 65535).astype(np.uint16)


def _leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for child in (node[number] for number in range(node.childCount())):
        if hasattr(child, "childCount"):
            yield from _leaves(child, f"{prefix}{child.elementName()}/")
        else:
            yield prefix + child.elementName(), child


def _children(node: Any, name: str) -> list[Any]:
    return [node[name][number] for number in range(node[name].childCount())] if node.isDefined(name) else []


def _number(node: Any, path: str, default: float = 0) -> float:
    for name in path.split("/"):
        if not node.isDefined(name):
            return default
        node = node[name]
    return float(node.scaledValue() if hasattr(node, "scaledValue") else node.value())


def _narrowest(low: float, high: float) -> np.dtype[Any]:
    fitting = (kind for kind in INTEGERS if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    return np.dtype(next(fitting, np.int64))
