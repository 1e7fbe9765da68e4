"""The loss and the metric of training on scenes.

`y_true` is `(batch, points, classes)`, with 1 for each class that a point may be: none, if it has no label.
"""

from typing import Any

import tensorflow as tf

from pointcore.backend import keras


class PartialCrossEntropy(keras.losses.Loss):
    """Minus the logarithm of the probability of all the classes that a point may be."""

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        allowed = tf.cast(y_true, y_pred.dtype)
        losses = tf.reduce_logsumexp(y_pred, -1) - tf.reduce_logsumexp(y_pred - 1e4 * (1 - allowed), -1)
        has_label = tf.reduce_max(allowed, axis=-1)
        return tf.math.divide_no_nan(tf.reduce_sum(losses * has_label, 1), tf.reduce_sum(has_label, 1))


class MeanIoU(keras.metrics.MeanIoU):
    """A point that may be several classes counts as the likeliest of them."""

    def update_state(self, y_true: tf.Tensor, y_pred: tf.Tensor, sample_weight: Any = None) -> None:
        allowed = tf.cast(y_true, y_pred.dtype)
        true = tf.argmax(y_pred - 1e4 * (1 - allowed), axis=-1)
        super().update_state(true, tf.argmax(y_pred, axis=-1), tf.cast(tf.reduce_max(y_true, -1), tf.int32))
