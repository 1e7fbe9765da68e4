"""Which parts belong to which category."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from pointcore.messages.errors import InputError

CategoryParts = tuple[tuple[int, ...], ...]


def as_category_parts(
    groups: Sequence[Sequence[int]], num_parts: int | None = None, num_categories: int | None = None
) -> CategoryParts:
    parts = sorted(part for group in groups for part in group)
    if parts != list(range(num_parts or len(parts))) or len(groups) != (num_categories or len(groups)):
        raise InputError(f"`category_parts` must give each part to one category, not {groups}.")
    return tuple(tuple(map(int, group)) for group in groups)


def part_categories(groups: CategoryParts) -> np.ndarray:
    """Returns the category of each part."""
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])[np.argsort(sum(groups, ()))]


def categories_of(labels: tf.Tensor, groups: CategoryParts) -> tf.Tensor:
    """Returns the `(batch,)` categories that `(batch, points)` true parts belong to."""
    return tf.gather(part_categories(groups).astype(np.int32), tf.reduce_max(labels, axis=1))


def own_parts(categories: tf.Tensor, groups: CategoryParts) -> tf.Tensor:
    """Returns a `(batch, parts)` mask of each category's parts."""
    return categories[:, None] == part_categories(groups).astype(np.int32)


def restricted(logits: tf.Tensor, allowed: tf.Tensor) -> tf.Tensor:
    """Gives the parts that are not `allowed` no probability."""
    return tf.where(allowed[:, None], logits, tf.cast(-1e30, logits.dtype))
