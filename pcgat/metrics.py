"""Keras metrics between integer labels and logits or probabilities."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.conventions import NO_LABEL
from pcgat.parts import as_category_parts, categories_of, own_parts, restricted
from pointcore.backend import keras, register
from pointcore.messages.errors import whole_number
from pointcore.models.configurable import Configurable
from pointcore.ops.tensors import TensorLike

__all__ = ["CategoryMIoU", "InstanceMIoU", "MeanClassAccuracy", "OverallAccuracy"]


class GroupedMean(Configurable, keras.metrics.Metric):
    """Averages a score for each shape within groups, and then over the groups that have any shape."""

    def __init__(self, groups: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.totals = self.add_weight(name="totals", shape=(groups,), initializer="zeros")
        self.counts = self.add_weight(name="counts", shape=(groups,), initializer="zeros")

    def score(self, labels: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns each shape's score, and its class or category."""
        raise NotImplementedError

    def update_state(self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike = None) -> None:
        values, groups = self.score(tf.cast(y_true, tf.int32), tf.cast(y_pred, tf.float32))
        size = self.counts.shape[0]
        members = tf.one_hot(groups if size > 1 else 0 * groups, size, dtype=self.dtype)
        if sample_weight is not None:
            members *= tf.reshape(tf.cast(sample_weight, self.dtype), [-1, 1])
        self.totals.assign_add(tf.reduce_sum(members * tf.cast(values, self.dtype)[:, None], axis=0))
        self.counts.assign_add(tf.reduce_sum(members, axis=0))

    def per_group(self) -> tf.Tensor:
        return tf.math.divide_no_nan(self.totals, self.counts)

    def result(self) -> tf.Tensor:
        seen = tf.cast(tf.math.count_nonzero(self.counts), self.dtype)
        return tf.math.divide_no_nan(tf.reduce_sum(self.per_group()), seen)

    def reset_state(self) -> None:
        for variable in (self.totals, self.counts):
            variable.assign(tf.zeros_like(variable))


class _Accuracy(GroupedMean):
    def score(self, labels: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        labels = tf.reshape(labels, [-1])
        return tf.argmax(scores, axis=-1, output_type=tf.int32) == labels, labels


class _PartIoU(GroupedMean):
    """By PointNet's rule: the argmax runs over the category's own parts, and an absent part counts 1."""

    def __init__(self, category_parts: Sequence[Sequence[int]], groups: int, **kwargs: Any) -> None:
        super().__init__(groups, **kwargs)
        self.category_parts = as_category_parts(category_parts)

    def score(self, labels: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        groups = as_category_parts(self.category_parts)
        categories = categories_of(labels, groups)
        allowed = own_parts(categories, groups)
        chosen = tf.argmax(restricted(scores, allowed), axis=-1, output_type=tf.int32)
        chosen = tf.where(labels == NO_LABEL, NO_LABEL, chosen)
        true, predicted = (tf.one_hot(parts, scores.shape[-1]) for parts in (labels, chosen))
        both, either = tf.reduce_sum(true * predicted, 1), tf.reduce_sum(tf.maximum(true, predicted), 1)
        own = tf.cast(allowed, tf.float32)
        ious = tf.where(either > 0, tf.math.divide_no_nan(both, either), 1.0)
        return tf.reduce_sum(ious * own, axis=1) / tf.reduce_sum(own, axis=1), categories


@register
class OverallAccuracy(_Accuracy):
    """The share of shapes classified rightly."""

    def __init__(self, name: str = "overall_accuracy", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


@register
class MeanClassAccuracy(_Accuracy):
    """The mean of each class's accuracy, over the classes that occur."""

    def __init__(self, num_classes: int, name: str = "mean_class_accuracy", **kwargs: Any) -> None:
        super().__init__(whole_number("num_classes", num_classes), name=name, **kwargs)
        self.num_classes = num_classes


@register
class InstanceMIoU(_PartIoU):
    """Each shape's mean IoU over its category's parts, averaged over shapes. Points labelled −1 are padding.

    Args:
        category_parts: The parts of each category. A shape's category follows from its true parts.
    """

    def __init__(self, category_parts: Sequence[Sequence[int]], name: str = "instance_miou", **kwargs: Any):
        super().__init__(category_parts, 1, name=name, **kwargs)


@register
class CategoryMIoU(_PartIoU):
    """As `InstanceMIoU`, but averaged within each category first."""

    def __init__(self, category_parts: Sequence[Sequence[int]], name: str = "category_miou", **kwargs: Any):
        super().__init__(category_parts, len(category_parts), name=name, **kwargs)
