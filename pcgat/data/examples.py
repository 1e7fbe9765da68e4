"""Turns a catalogue's shapes into batches."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data.augmentation import Augmentation
from pcgat.data.catalogue import PART, TRAIN, Catalogue
from pcgat.sampling import Sampling, padded
from pointcore.atomic import PathLike
from pointcore.batches import Examples
from pointcore.cache import cached


def examples(
    catalogue: Catalogue,
    split: str,
    sampling: Sampling,
    augmentation: Augmentation,
    data_up_axis: str,
    cache_dir: PathLike | None,
) -> Examples:
    """Samples each shape once into the cache. Training draws from that pool anew, and augments."""
    shapes = catalogue.shapes(split)
    with_parts = bool(catalogue.category_parts)

    def prepare(number: int) -> Sequence[dict[str, np.ndarray]]:
        cloud = catalogue.read(shapes[number])
        pool = sampling.pool(cloud, shapes[number].source)
        arrays = {"rows": sampling.rows(cloud.take(pool), data_up_axis, shapes[number].source)}
        arrays |= {PART: cloud.attributes[PART][pool]} if with_parts else {}
        return [arrays | {"counts": np.array([len(pool)])}]

    settings = (split, sampling, data_up_axis, catalogue.part_names, len(shapes))
    file = h5py.File(cached(settings, catalogue.files, len(shapes), prepare, cache_dir), "r")
    stored = {key: file[key] for key in file}
    counts = stored["counts"][:]
    starts = np.cumsum(counts) - counts
    labels = np.array([shape.label for shape in shapes], np.int32)

    size = sampling.num_points
    any_short = counts.min() < size

    def make(number: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        count = counts[number]
        pool = slice(starts[number], starts[number] + count)
        drawn = (rng.permutation(count) if split == TRAIN else np.arange(count))[:size]
        rows = stored["rows"][pool][drawn]
        inputs = {"points": padded(augmentation.apply(rows, sampling, rng) if split == TRAIN else rows, size)}
        if any_short:
            inputs["lengths"] = np.array(len(rows), np.int32)
        if with_parts:
            return inputs | {"category": labels[number]}, padded(stored[PART][pool][drawn], size, NO_LABEL)
        return inputs if any_short else inputs["points"], labels[number]

    return Examples(len(shapes), make)
