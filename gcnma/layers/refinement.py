from typing import Any

import numpy as np
import tensorflow as tf

from gcnma.frames import Frames
from pointcore.backend import built, keras
from pointcore.layers.base import Layer, dense
from pointcore.ops.neighbours import gather
from pointcore.ops.pairs import squared_distances
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised

# A child looks at the children of this many of its parent's neighbours, and at this many input points.
FAMILIES, INPUTS = 8, 16
# The widths of the kernels through which it sees each, in neighbourhood radii.
CHILD_WIDTHS, INPUT_WIDTHS = np.array([(0.4, 0.6, 0.9), (0.7, 1.1, 1.7)], np.float32)
SEEN_CHANNELS = 3 + 4 * (len(CHILD_WIDTHS) + len(INPUT_WIDTHS))


class Refinement(Layer):
    """Lets each child see where the others have landed, and move. Not in the paper.

    Children placed in one go crowd their cousins or leave gaps. Each is shown how much weight the other
    children and the input have around it, and in which direction. An MLP turns that into a step.

    Call:
        features: `(batch, points, ratio, channels)`.
        outputs: `(batch, points, ratio, 3)`, as `Frames.write` takes them.
        frames, neighbours: Of the parents.

    Returns:
        The new features, and the step to add to `outputs`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})

    def build(self, input_shape: Any) -> None:
        channels = input_shape[-1]
        self.hidden = dense(self, channels + SEEN_CHANNELS, channels, activation="relu", name="hidden")
        step = keras.layers.Dense(3, kernel_initializer="zeros", name="step", dtype=self.variable_dtype)
        self.step = built(step, (None, None, channels))

    def call(
        self, features: tf.Tensor, outputs: tf.Tensor, frames: Frames, neighbours: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        batch, count, ratio = size(outputs, 0), size(outputs, 1), outputs.shape[2]
        near, children = neighbours[..., :FAMILIES], frames.write(outputs)
        cousins = frames.offsets[:, :, :FAMILIES, None] + gather(children, near)
        cousins = tf.reshape(cousins, [batch, count, near.shape[2] * ratio, 3])
        seen = [
            _surroundings(children, cousins, frames, CHILD_WIDTHS),
            _surroundings(children, frames.offsets[:, :, :INPUTS], frames, INPUT_WIDTHS),
        ]
        inputs = [features, outputs / 2, *seen]
        change = self.hidden(tf.concat([tf.cast(each, features.dtype) for each in inputs], axis=-1))
        return features + change, self.step(change)


def _surroundings(children: tf.Tensor, others: tf.Tensor, frames: Frames, widths: np.ndarray) -> tf.Tensor:
    """Returns, for each kernel, a child's mean offset to the others, and the log of their weight."""
    batch, count, ratio = size(children, 0), size(children, 1), children.shape[2]
    children, others = tf.stop_gradient(children), tf.stop_gradient(others)
    squares = materialised(squared_distances(children, others) * tf.math.divide_no_nan(1.0, frames.radius**2))
    weights = tf.square(tf.nn.relu(1 - squares[:, :, :, None] * widths[:, None] ** -2))
    weights = tf.reshape(weights, [batch, count, ratio * len(widths), others.shape[2]])
    sums, total = tf.split(weights @ tf.concat([others, tf.ones_like(others[..., :1])], -1), [3, 1], -1)
    mean = (sums - total * tf.repeat(children, len(widths), axis=2)) / (total + 0.1)
    seen = [frames.read(mean * 3 / np.tile(widths, ratio)[:, None]), tf.math.log(total + 0.5)]
    return materialised(tf.reshape(tf.concat(seen, axis=-1), [batch, count, ratio, 4 * len(widths)]))
