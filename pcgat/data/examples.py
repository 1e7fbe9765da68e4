"""Turns a catalogue's shapes into batches."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data.augmentation import Augmentation
from pcgat.data.catalogue import PART, TRAIN, Catalogue
from pcgat.sampling import Sampling, stack_padded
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

    def make_batch(numbers: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        clouds, parts = [], []
        for start, count in zip(starts[numbers], counts[numbers], strict=True):
            drawn = (rng.permutation(count) if split == TRAIN else np.arange(count))[: sampling.num_points]
            rows = stored["rows"][start : start + count][drawn]
            clouds.append(augmentation.apply(rows, sampling, rng) if split == TRAIN else rows)
            if with_parts:
                parts.append(stored[PART][start : start + count][drawn])
        size = sampling.num_points
        inputs = {"points": stack_padded(clouds, size)}
        if counts.min() < size:
            inputs["lengths"] = np.array([len(cloud) for cloud in clouds], np.int32)
        if with_parts:
            return inputs | {"category": labels[numbers]}, stack_padded(parts, size, NO_LABEL)
        return inputs if "lengths" in inputs else inputs["points"], labels[numbers]

    return Examples(len(shapes), make_batch)
