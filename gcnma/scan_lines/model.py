"""The network that judges the points proposed between two scan lines, and its loss."""

from typing import Any

import numpy as np
import tensorflow as tf

from gcnma import layers
from gcnma.scan_lines.gaps import KNOTS, NEXT, OWN, WINDOW
from gcnma.settings import LineNetworkSettings
from pointcore.backend import keras, register
from pointcore.layers.base import dense, sublayer
from pointcore.models.base import PresetModel
from pointcore.ops.tensors import size
from pointcore.settings.signatures import documents

PROPOSALS, COLUMN_CHANNELS = 3, 24
USUAL = LineNetworkSettings()


@register
@documents(LineNetworkSettings)
class LineFiller(PresetModel):
    """Says how likely each point proposed between two scan lines is to lie on a surface, and moves it.

    Not in the paper. `gcnma.upsample` runs it wherever a cloud is in lines.

    Args:
        {settings}

    Call:
        windows: `(batch, gaps, 5, 4, 5)`, as `gcnma.scan_lines.gaps.Gaps` gives them.

    Returns:
        `(batch, gaps, 5, 3, 2)`: at five places across a gap, for three proposals, the log odds and the move.

    >>> LineFiller()(tf.zeros((2, 64, 5, 4, 5))).shape
    TensorShape([2, 64, 5, 3, 2])
    """

    task = "scan_lines"

    def __init__(self, *, hidden_units: int = USUAL.hidden_units, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.keep(LineNetworkSettings, locals())
        width = self.hidden_units
        self.embed = sublayer(self, layers.OffsetConv, COLUMN_CHANNELS, width, name="embed")
        self.centre = dense(self, COLUMN_CHANNELS, width, name="centre")
        self.hidden = [dense(self, width, width, activation="relu", name=f"hidden_{n}") for n in range(2)]
        self.judge = dense(self, width, len(KNOTS) * PROPOSALS * 2, name="judge")
        self.built = True

    def call(self, windows: tf.Tensor, lengths: None = None) -> tf.Tensor:
        columns = _described(tf.cast(windows, tf.float32))
        features = tf.nn.relu(self.embed(columns) + self.centre(columns[:, :, 0]))
        for layer in self.hidden:
            features += layer(features)
        shape = [size(columns, 0), size(columns, 1), len(KNOTS), PROPOSALS, 2]
        return tf.reshape(tf.cast(self.judge(features), tf.float32), shape)

    def example_input(self) -> np.ndarray:
        return np.zeros((1, 256, *WINDOW), np.float32)


def _described(windows: tf.Tensor) -> tf.Tensor:
    """Returns each column's slopes and bends, on a logarithmic scale since an edge can be of any depth."""
    along, across, depth, exists, angle = tf.unstack(windows, axis=-1)
    joined = exists[..., 1:] * exists[..., :-1]
    widths = (across[..., 1:] - across[..., :-1]) * joined
    slopes = (depth[..., 1:] - depth[..., :-1]) * joined / tf.maximum(widths, 0.1)
    bends = (slopes[..., 1:] - slopes[..., :-1]) * joined[..., 1:] * joined[..., :-1]
    sharpness = bends / (abs(slopes[..., 1:]) + abs(slopes[..., :-1]) + 0.5)
    pair, own = depth[..., OWN : NEXT + 1], slice(OWN, NEXT)
    drifts = (pair - pair[:, :, :1]) * exists[..., OWN : NEXT + 1]
    skew = (along[..., NEXT : NEXT + 1] - along[..., own]) * joined[..., own]
    lengths = [
        widths,
        slopes,
        4 * bends,
        4 * sharpness,
        8 * drifts,
        4 * along[..., own],
        4 * skew,
        8 * across[..., own],
    ]
    lengths += [
        50 * angle[..., own] * slopes,
        50 * angle[..., own],
        8 * (slopes - slopes[:, :, :1])[..., own],
    ]
    values = tf.concat(lengths, axis=-1)
    is_seen = tf.cast(angle[..., own] > 0, tf.float32)
    return tf.concat([tf.sign(values) * tf.math.log1p(abs(values)), joined - 0.5, is_seen - 0.5], axis=-1)


@register
class ProposalLoss(keras.losses.Loss):
    """Cross-entropy on whether each proposal is right, and the error that its move leaves if it is.

    `y_true` is shaped as the output: how right each proposal is, from 0 to 1, and the move that it needs.
    """

    def call(self, y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        (right, needed), (odds, moves) = tf.unstack(y_true, axis=-1), tf.unstack(y_pred, axis=-1)
        judging = tf.nn.sigmoid_cross_entropy_with_logits(right, odds)
        return tf.reduce_mean(judging + 0.3 * right * tf.math.log1p(abs(moves - needed)), axis=[1, 2, 3])
