"""Labelled clouds: ModelNet, ScanObjectNN, ShapeNetPart, a user's own folders, or generated shapes."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.data.catalogue import SPLIT_NAMES, TRAIN, Catalogue
from pcgat.data.examples import examples, sampling_for
from pcgat.data.pools import Pools
from pcgat.settings import AugmentationSettings, SamplingSettings
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import one_of
from pointcore.settings.signatures import documents
from pointcore.tasks.registry import task_named

__all__ = ["Catalogue", "describe", "load"]


def describe(path: PathLike | None = None, task: str = "classification") -> Catalogue:
    """Returns what a data set holds: its `names`, and for segmentation `part_names` and `category_parts`."""
    return task_named(task, "predict").catalogue(path)  # type: ignore[attr-defined]


@documents(AugmentationSettings)
def load(
    path: PathLike | None = None,
    split: str = "train",
    *,
    task: str = "classification",
    batch_size: int = 32,
    num_points: int | None = None,
    oversampling: int = 1,
    attributes: Sequence[str] = (),
    up_axis: str | None = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
    **settings: Any,
) -> tf.data.Dataset:
    """Returns batches of `(inputs, labels)`, ready for `fit`.

    If any cloud has fewer than `num_points`, the inputs are a dict with "lengths", and padded points
    are labelled −1.

    Args:
        path: A data set, recognised by its files. None is generated shapes.
        split: "train" is shuffled and augmented anew on each pass; "validation" and "test" never change.
        task: "classification" or "segmentation".
        num_points: None is the paper's: 1,024 to classify and 2,048 to segment.
        oversampling, attributes: As for the models.
        up_axis: "y" or "z", for a layout that does not say. Augmentation turns and mirrors around it.
        batch_size, seed, cache_dir: As for `gcnma.data.load`.
        {settings}
    """
    split = SPLIT_NAMES[one_of("split", split, SPLIT_NAMES)]
    catalogue = describe(path, task)
    up_axis = up_axis or catalogue.up_axis or "z"
    num_points = num_points or task_named(task).settings.num_points  # type: ignore[attr-defined]
    sampling = sampling_for(catalogue, SamplingSettings.pick(locals()))
    augmentation = AugmentationSettings.exactly(settings, "a data set")
    pools = Pools(catalogue, split, sampling, up_axis, cache_dir)
    if split == TRAIN:
        return examples(pools, augmentation).shuffled(batch_size, seed)
    return examples(pools, None).in_order(batch_size)
