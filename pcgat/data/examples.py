"""Turns a catalogue's shapes into batches."""

from dataclasses import replace
from typing import Any

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.data.augmentation import augmented
from pcgat.data.catalogue import SPLITS, Catalogue
from pcgat.data.pools import Pools
from pcgat.data.scanning import scanned
from pcgat.sampling import Sampling
from pcgat.settings import AugmentationSettings, SamplingSettings
from pointcore.data.batches import Examples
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


def examples(pools: Pools, augmentation: AugmentationSettings | None) -> Examples:
    """With augmentation, each example is drawn anew from its pool. Without, it is the pool's start."""

    def make(number: int, rng: np.random.Generator, size: int = pools.sampling.num_points) -> Any:
        rows, sources = pools.rows(number), np.arange(min(size, pools.counts[number]))
        if augmentation:
            rows, sources = drawn(rows, size, pools.sampling, augmentation, rng)
        if not pools.with_parts:
            return class_inputs(rows, size, pools), pools.labels[number]
        parts = np.where(sources < 0, NO_LABEL, pools.parts(number)[sources])
        inputs = _inputs(rows, size, pools) | {"category": pools.labels[number]}
        return inputs, _padded(parts, size, NO_LABEL)

    return Examples(len(pools.labels), make)


def balanced(found: Examples, labels: np.ndarray) -> Examples:
    """Returns examples in which the classes take turns, each with any of its shapes."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def make(number: int, rng: np.random.Generator, **size: int) -> Any:
        return found.make(rng.choice(members[number % len(members)]), rng, **size)

    return replace(found, make=make)


def drawn(
    pool: np.ndarray, size: int, sampling: Sampling, settings: AugmentationSettings, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Returns up to `size` augmented rows, and the pool's row behind each, or −1 for clutter."""
    rows, sources = scanned(pool, size, "xyz".index(sampling.up_axis), settings, rng)
    return augmented(rows, settings, sampling, rng), sources


def class_inputs(rows: np.ndarray, size: int, pools: Pools) -> Any:
    inputs = _inputs(rows, size, pools)
    return inputs if pools.any_short else inputs["points"]


def _inputs(rows: np.ndarray, size: int, pools: Pools) -> dict[str, np.ndarray]:
    """Returns the first rows as "points", with their "lengths" if any of the pools needs padding."""
    inputs = {"points": _padded(rows[:size], size)}
    return inputs | ({"lengths": np.array(len(rows[:size]), np.int32)} if pools.any_short else {})


def _padded(rows: np.ndarray, size: int, filler: int = 0) -> np.ndarray:
    return np.concatenate([rows, np.full((size - len(rows), *rows.shape[1:]), filler, rows.dtype)])
