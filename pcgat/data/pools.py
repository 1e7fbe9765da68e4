"""A split's shapes, each sampled once into the cache."""

from collections.abc import Sequence

import h5py
import numpy as np

from pcgat.data.catalogue import PART, Catalogue
from pcgat.sampling import Sampling
from pointcore.data.cache import cached
from pointcore.files.atomic import PathLike
from pointcore.geometry.clouds import distinct_rows


class Pools:
    """Each shape's evenly spread points, in a random order and as a model takes them.

    Attributes:
        labels: Each shape's class or category.
        counts: Its number of points.
        any_short: Whether any has fewer than a model reads.
    """

    def __init__(
        self, catalogue: Catalogue, split: str, sampling: Sampling, up_axis: str, cache_dir: PathLike | None
    ) -> None:
        """`up_axis` is the data's."""
        shapes = catalogue.shapes(split)
        self.sampling, self.with_parts = sampling, bool(catalogue.category_parts)

        def prepare(number: int) -> Sequence[dict[str, np.ndarray]]:
            cloud, source = catalogue.read(shapes[number]), shapes[number].source
            valid, pool = sampling.pool(cloud.points, source)
            if len(pool) < sampling.num_points <= len(distinct_rows(cloud.points[valid])[0]):
                # Repeats take the place of strays, so that one such cloud does not pad every batch.
                pool = np.resize(pool, sampling.num_points)
            arrays = {"rows": sampling.inputs(sampling.table(cloud.take(pool), source), up_axis, source)}
            arrays |= {PART: cloud.attributes[PART][pool]} if self.with_parts else {}
            return [arrays | {"counts": np.array([len(pool)])}]

        # Generated shapes have no files, so their names tell one set from another.
        key = (split, sampling.cache_key(), up_axis, catalogue.names, catalogue.part_names, len(shapes))
        file = h5py.File(cached(key, catalogue.files, len(shapes), prepare, cache_dir), "r")
        self._stored = {name: file[name] for name in file}
        self.counts = self._stored["counts"][:]
        self._starts = np.cumsum(self.counts) - self.counts
        self.labels = np.array([shape.label for shape in shapes], np.int32)
        self.any_short = self.counts.min() < sampling.num_points

    def rows(self, number: int) -> np.ndarray:
        return self._read("rows", number)

    def parts(self, number: int) -> np.ndarray:
        return self._read(PART, number)

    def _read(self, name: str, number: int) -> np.ndarray:
        return self._stored[name][self._starts[number] : self._starts[number] + self.counts[number]]
