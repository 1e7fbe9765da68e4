"""The loss for both tasks."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from pcgat.conventions import NO_LABEL
from pcgat.parts import as_category_parts, categories_of, own_parts, restricted
from pointcore.backend import keras, register
from pointcore.messages.errors import within
from pointcore.models.configurable import Configurable

__all__ = ["CrossEntropy"]


@register
class CrossEntropy(Configurable, keras.losses.Loss):
    """Cross-entropy between integer labels and logits, for a class a cloud or a part a point.

    Points labelled −1 are padding, and each cloud weighs the same.

    Args:
        label_smoothing: Share of the probability to spread over all the labels.
        category_parts: Keeps the softmax and the smoothing to the true category's own parts.
        with_unknown: A cloud labelled −1 is of none of the classes. That answer's logit is fixed at 0.
    """

    def __init__(
        self,
        label_smoothing: float = 0.0,
        category_parts: Sequence[Sequence[int]] | None = None,
        name: str = "cross_entropy",
        with_unknown: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.label_smoothing = within("label_smoothing", label_smoothing, 0, 1)
        self.category_parts = as_category_parts(category_parts) if category_parts else None
        self.with_unknown = with_unknown

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        logits = tf.cast(y_pred, tf.float32)
        logits = logits if logits.shape.rank == 3 else logits[:, None]
        labels = tf.reshape(tf.cast(y_true, tf.int32), tf.shape(logits)[:2])
        if self.with_unknown:
            labels = tf.where(labels == NO_LABEL, logits.shape[2], labels)
            logits = tf.pad(logits, [[0, 0], [0, 0], [0, 1]])
        allowed = tf.ones_like(logits[:, 0], tf.bool)
        if self.category_parts:
            allowed = own_parts(categories_of(labels, self.category_parts), self.category_parts)
        even = tf.linalg.normalize(tf.cast(allowed, logits.dtype), ord=1, axis=-1)[0][:, None]
        target = (1 - self.label_smoothing) * tf.one_hot(
            labels, logits.shape[2]
        ) + self.label_smoothing * even
        losses = -tf.reduce_sum(target * tf.nn.log_softmax(restricted(logits, allowed)), axis=-1)
        # A compiled step cannot raise, and a label out of range must not pass as no loss.
        losses = tf.where(labels < logits.shape[2], losses, float("nan"))
        real = labels != NO_LABEL
        return tf.reduce_sum(tf.where(real, losses, 0.0), 1) / tf.reduce_sum(tf.cast(real, losses.dtype), 1)
