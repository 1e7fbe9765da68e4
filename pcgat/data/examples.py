"""Turns a catalogue's shapes into batches."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data.augmentation import augmented
from pcgat.data.catalogue import PART, SPLITS, TRAIN, Catalogue
from pcgat.data.scanning import clutter, seen_rows
from pcgat.sampling import Sampling
from pcgat.settings import AugmentationSettings, SamplingSettings
from pointcore.data.batches import Examples
from pointcore.data.cache import cached
from pointcore.files.atomic import PathLike
from pointcore.geometry.clouds import distinct_rows
from pointcore.io.colours import white_of


def sampling_for(
    catalogue: Catalogue, settings: SamplingSettings, inherited: Sampling | None = None
) -> Sampling:
    """Returns the sampling of a model to train. It keeps a parent's axes and colours, or takes the data's."""
    sampling = Sampling.pick(vars(settings))
    if inherited:
        sampling = replace(sampling, up_axis=inherited.up_axis, colour_range=inherited.colour_range)
    if sampling.colour_channels and not sampling.colour_range:
        first = next(shape for split in SPLITS for shape in catalogue.splits.get(split, ()))
        colours = sampling.table(catalogue.read(first), first.source)[:, sampling.colour_channels]
        sampling = replace(sampling, colour_range=int(white_of(np.nanmax(colours))))
    return sampling


def examples(
    catalogue: Catalogue,
    split: str,
    sampling: Sampling,
    augmentation: AugmentationSettings,
    data_up_axis: str,
    cache_dir: PathLike | None,
) -> Examples:
    """Samples each shape once into the cache. Training draws from that pool anew, and augments."""
    shapes = catalogue.shapes(split)
    with_parts = bool(catalogue.category_parts)

    def prepare(number: int) -> Sequence[dict[str, np.ndarray]]:
        cloud = catalogue.read(shapes[number])
        source = shapes[number].source
        valid, pool = sampling.pool(cloud.points, source)
        if len(pool) < sampling.num_points <= len(distinct_rows(cloud.points[valid])[0]):
            # Repeats take the place of strays, so that one such cloud does not make every batch a padded one.
            pool = np.resize(pool, sampling.num_points)
        arrays = {"rows": sampling.inputs(sampling.table(cloud.take(pool), source), data_up_axis, source)}
        arrays |= {PART: cloud.attributes[PART][pool]} if with_parts else {}
        return [arrays | {"counts": np.array([len(pool)])}]

    settings = (split, sampling.cache_key(), data_up_axis, catalogue.part_names, len(shapes))
    file = h5py.File(cached(settings, catalogue.files, len(shapes), prepare, cache_dir), "r")
    stored = {key: file[key] for key in file}
    counts = stored["counts"][:]
    starts = np.cumsum(counts) - counts
    labels = np.array([shape.label for shape in shapes], np.int32)

    size = sampling.num_points
    is_training, up = split == TRAIN, "xyz".index(sampling.up_axis)
    loses_points = is_training and bool(augmentation.one_sided_fraction or augmentation.cut_fraction)
    any_short = counts.min() < size or loses_points

    def make(number: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        pool = slice(starts[number], starts[number] + counts[number])
        rows = stored["rows"][pool]
        if is_training:
            drawn = rng.permutation(seen_rows(rows[:, :3], up, augmentation, rng))[:size]
            rows, others = rows[drawn], clutter(rows[drawn, :3], up, augmentation, rng)
            # The clutter takes the last rows' places, and keeps their other channels.
            drawn = drawn[: len(drawn) - len(others)]
            rows[len(drawn) :, :3] = others
            rows = augmented(rows, augmentation, sampling, rng)
        else:
            drawn, rows = np.arange(len(rows))[:size], rows[:size]
        inputs = {"points": _padded(rows, size)}
        if any_short:
            inputs["lengths"] = np.array(len(rows), np.int32)
        if with_parts:
            return inputs | {"category": labels[number]}, _padded(stored[PART][pool][drawn], size, NO_LABEL)
        return inputs if any_short else inputs["points"], labels[number]

    return Examples(len(shapes), make)


def _padded(rows: np.ndarray, size: int, filler: int = 0) -> np.ndarray:
    return np.concatenate([rows, np.full((size - len(rows), *rows.shape[1:]), filler, rows.dtype)])
