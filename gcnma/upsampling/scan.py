"""One cloud made ready to upsample, whether it came as an array or as a file."""

from typing import Any

import numpy as np

from gcnma.scan_lines.filling import Filler
from gcnma.scan_lines.tracing import find_lines
from gcnma.settings import DensifySettings
from gcnma.upsampling.densifier import Densifier
from gcnma.upsampling.network import Network
from gcnma.upsampling.options import resolve_line_model
from gcnma.upsampling.spacing import SpacingFiller
from gcnma.upsampling.surface_index import SurfaceIndex
from pointcore.geometry.clouds import distinct_rows, search_tree
from pointcore.geometry.normals import fit_normals
from pointcore.geometry.orientation import looks_seen_from_origin, outwards, towards
from pointcore.geometry.scans import Graph
from pointcore.geometry.terraces import unterraced
from pointcore.io.cloud import PointCloud, is_text
from pointcore.io.names import find
from pointcore.io.precision import MAP_SIZED
from pointcore.messages.progress import Advance

RING_NAMES = ("ring", "laser_id", "laser_number")


class Scan:
    """Knows a cloud's surfaces, its scan lines and its sensor.

    Args:
        rows: Those of the cloud that are to get new points.
        crs: Takes the place of the cloud's own.
        is_wanted: As for `SurfaceIndex`.

    Attributes:
        sensor: Its position on the index's lattice, as given or as found, or None.
        notes: What was assumed or found, a sentence each.
    """

    def __init__(
        self,
        cloud: PointCloud,
        rows: np.ndarray,
        settings: DensifySettings,
        crs: Any,
        name: str,
        is_wanted: np.ndarray | None = None,
    ) -> None:
        self.cloud, self.settings = cloud, settings
        self.index = index = SurfaceIndex(
            cloud.points, rows, crs or cloud.crs, name, codes_of(cloud, "classification"), is_wanted
        )
        self.notes = [*index.units.notes]
        if settings.density and index.units.metres is None:
            self.notes.append(f"{name} has no coordinate system, so the density takes it to be in metres.")
        given = settings.sensor or (None if cloud.viewpoint is None else cloud.viewpoint[:3])
        self.sensor = None if given is None else index.on_lattice(np.array(given))
        if not self._smooth_terraces() and settings.scan_lines:
            self._trace_lines(codes_of(cloud, *RING_NAMES))

    def _smooth_terraces(self) -> bool:
        """Has the network see a depth camera's frame without its rounding. Returns whether it is one."""
        index = self.index
        camera = index.on_lattice(np.zeros(3)) if self.sensor is None else self.sensor
        if (smooth := unterraced(index.tree.data - camera)) is None:
            return False
        self.sensor = camera
        for surface in index.surfaces:
            if not surface.terrain:
                surface.graph = Graph.of(smooth[surface.members] + camera)
        return True

    def _trace_lines(self, rings: np.ndarray | None) -> None:
        """Lines are found in the whole cloud, since one class alone may be all wires."""
        index = self.index
        whole = find_lines(
            index.tree, self.sensor, rings[index.rows] if rings is not None and np.ptp(rings) else None
        )
        if whole and self.sensor is None:
            self.sensor = whole.sensor
        for surface in index.surfaces:
            lines, members, classes = whole, surface.members, index.classes
            if surface.terrain and self.sensor is None:  # On the map, its lines go on under the trees.
                lines, members, classes = find_lines(surface.tree), np.arange(surface.tree.n), None
            if lines:
                surface.lines = Filler(lines, resolve_line_model(self.settings.line_model), members, classes)

    def by_count(self, network: Network, count: int, keep_parents: bool, advance: Advance) -> Densifier:
        return Densifier(network, self.index, count, keep_parents, self.settings.max_distance, advance)

    def by_spacing(self, network: Network, advance: Advance) -> SpacingFiller:
        settings = self.settings
        spacing = settings.spacing or (settings.density or 1) ** -0.5 / (self.index.units.metres or 1)
        return SpacingFiller(
            network, self.index, spacing, not settings.resample, settings.max_distance, advance
        )

    def normals(self, points: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
        """Returns unit normals for the output's points, as directions among lengths even if x is in degrees.

        Args:
            known: Normals that they carry already, which say which side is the front. Zero where none does.
        """
        index, snapped = self.index, np.round(self.index.on_lattice(points), 2)
        first, places = distinct_rows(snapped)
        tree = search_tree(snapped[first])
        normals, sensor, origin = fit_normals(tree), self.sensor, index.on_lattice(np.zeros(3))
        if known is not None and (has_one := known.any(axis=1)).any():
            fronts = known.copy()
            if not has_one.all():
                nearest = search_tree(snapped[has_one]).query(snapped[~has_one], workers=-1)[1]
                fronts[~has_one] = known[has_one][nearest]
            return towards(normals[places], fronts)
        is_on_map = index.units.metres is not None or abs(index.origin).max() > MAP_SIZED
        is_on_map |= any(surface.terrain for surface in index.surfaces)
        if sensor is None and not is_on_map and looks_seen_from_origin(index.tree.data, origin):
            sensor = origin
        if sensor is None:
            return outwards(tree, normals, is_on_map)[places]
        return towards(normals, sensor - tree.data)[places]


def codes_of(cloud: PointCloud, *names: str) -> np.ndarray | None:
    """Returns the first of those attributes that the cloud has, as whole numbers. Text never means ground."""
    found = next(filter(None, (find(cloud.attributes, name) for name in names)), None)
    if found is None:
        return None
    values = cloud.attributes[found]
    if is_text(values):
        return -1 - np.unique(values, return_inverse=True)[1]
    codes = np.nan_to_num(values.astype(np.float64), nan=-1).clip(-(2**53), 2**53)
    return codes.astype(np.int64) if (codes == codes.round()).all() else None
