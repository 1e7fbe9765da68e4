"""Examples for a `LineFiller`: gaps between simulated scan lines, with the truth from the scene itself."""

from pathlib import Path

import numpy as np

from gcnma.data.sensors import LINE_SENSORS, RayCaster, Scan, measure, scene_of
from gcnma.scan_lines.gaps import KNOTS, Gaps
from gcnma.scan_lines.tracing import NONE, find_lines
from gcnma.settings import LineSettings
from pointcore.data.batches import Examples, held_out
from pointcore.data.cache import cached
from pointcore.files import hdf5
from pointcore.files.atomic import PathLike
from pointcore.files.listing import files_under
from pointcore.geometry.clouds import search_tree
from pointcore.geometry.vectors import dot, length, unit
from pointcore.io.mesh import MESH_SUFFIXES
from pointcore.messages.errors import InputError

GAPS_IN_EXAMPLE, EXAMPLES_IN_SCAN, SCENE_STRIDE = 64, 32, 8
# With a sensor, a proposal is right within this share of its range, or within the gap's own angle.
RANGE_TOLERANCE = 0.025
# Without, it is right within this share of the gap's width from a surface, and the noise.
WIDTH_TOLERANCE = 0.15
# A right proposal loses up to this for its error, so that the truest of several has the highest odds.
IMPRECISION = 0.2
# Makes the network bear a sensor that was placed this many metres wrong.
SENSOR_ERROR = 0.02


def open_gaps(path: PathLike | None, settings: LineSettings) -> tuple[Examples, Examples]:
    """Returns the training and validation examples. No path means scenes of generated shapes alone."""
    files = files_under(Path(path), MESH_SUFFIXES) if path else []
    if path and not files:
        raise InputError(f"{path} holds no meshes to build scenes from ({', '.join(MESH_SUFFIXES)}).")
    key = ("line gaps", settings.cache_key())
    file = hdf5.open_contained(
        cached(key, files, settings.scenes, lambda number: _scan_scene(files, number), settings.cache_dir)
    )
    is_held_out = held_out(file["scene"][:], SCENE_STRIDE)

    def examples(rows: np.ndarray) -> Examples:
        def make(number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            windows = file["windows"][rows[number]]
            windows[..., 0] *= rng.choice([-1, 1])  # A line has no direction.
            return windows, file["truths"][rows[number]].astype(np.float32)

        return Examples(len(rows), make)

    return examples(np.flatnonzero(~is_held_out)), examples(np.flatnonzero(is_held_out))


def _scan_scene(files: list[Path], number: int) -> list[dict[str, np.ndarray]]:
    rng, groups = np.random.default_rng(number), []
    scene = scene_of(files, rng)
    for sensor in LINE_SENSORS:
        scan = measure(scene, sensor(rng), rng)
        if (gaps := _some_gaps(scan, rng)) is not None:
            arrays: dict[str, np.ndarray] = {
                "windows": gaps.windows,
                "truths": _truths(gaps, scene, scan).astype(np.float16),
            }
            group = {key: each.reshape(-1, GAPS_IN_EXAMPLE, *each.shape[1:]) for key, each in arrays.items()}
            groups.append(group | {"scene": np.full(EXAMPLES_IN_SCAN, number)})
    return groups


def _some_gaps(scan: Scan, rng: np.random.Generator) -> Gaps | None:
    count = GAPS_IN_EXAMPLE * EXAMPLES_IN_SCAN
    if len(scan.points) < count:
        return None
    sensor = None
    if scan.sensor is not None and rng.random() < 0.5:
        sensor = scan.sensor + rng.normal(0, SENSOR_ERROR * rng.random(), 3)
    lines = find_lines(search_tree(scan.points), sensor)
    if lines is None or len(gaps := np.argwhere(lines.across != NONE)) < count:
        return None
    if lines.sensor is not None and (scan.sensor is None or length(lines.sensor - scan.sensor) > 1):
        return None  # Rays from there would give another truth.
    return Gaps(lines, *rng.permutation(gaps)[:count].T)


def _truths(gaps: Gaps, scene: RayCaster, scan: Scan) -> np.ndarray:
    """Returns `(gaps, knots, proposals, 2)`: how right each is, from 0 to 1, and the move that it needs."""
    numbers, sensor = np.arange(len(gaps.rows))[:, None, None], gaps.lines.sensor
    depths, widths = KNOTS[:, None] * gaps.slopes[:, None], gaps.widths[numbers]
    proposed = gaps.points(numbers, KNOTS[:, None], depths)
    if sensor is None:
        errors = scene.nearest(proposed.reshape(-1, 3)).reshape(proposed.shape) - proposed
        misses = length(errors) / (WIDTH_TOLERANCE * widths + 3 * scan.noise)
        needed = dot(errors, gaps.normals[numbers]) / widths
    else:
        ranges = length(proposed - sensor)
        true = scene.ranges(sensor, unit(proposed[:, :, 0] - sensor).reshape(-1, 3)).reshape(
            -1, len(KNOTS), 1
        )
        misses = abs(true / ranges - 1) / np.maximum(RANGE_TOLERANCE, widths)
        needed = gaps.ranges[numbers] * (1 / ranges - 1 / true) / widths
    moves = np.where(misses < 1, needed, 0) / np.maximum(gaps.roughness[numbers], 1e-4)
    return np.stack([np.where(misses < 1, 1 - IMPRECISION * misses**0.5, 0), moves.clip(-20, 20)], axis=-1)
