"""The second paper as printed. Each function borrows the weights of the layer that it is given."""

import numpy as np
import tensorflow as tf

from tests.reference.ops import affine, edge_features, knn


def leaky(x):
    return tf.nn.leaky_relu(x, 0.2)


def batch_norm(norm, x, training):
    mean, variance = tf.nn.moments(x, [0, 1]) if training else (norm.moving_mean, norm.moving_variance)
    return (x - mean) / tf.sqrt(variance + 1e-5) * norm.gamma + norm.beta


def projection(layer, x, training):
    return leaky(batch_norm(layer.norm, affine(layer.linear, x), training))


def agconv(layer, x, neighbours, training):
    e = affine(layer, edge_features(x, neighbours))
    e = e if layer.linear_edges else leaky(e)  # Eq 3.5
    alpha = leaky(tf.tensordot(e, tf.convert_to_tensor(layer.attention), 1))  # Eq 3.6
    total = tf.reduce_sum(tf.nn.softmax(alpha, axis=2)[..., None] * e, axis=2)  # Eq 3.7
    return leaky(batch_norm(layer.norm, total, training) if layer.batch_norm else total)  # Eq 3.8


def global_weights(layer, points):
    """Returns `(batch, heads, points, points)`."""
    d = tf.abs(points[:, :, None] - points[:, None])  # Eq 3.1
    normalised = tf.nn.softmax(d, axis=2) * points.shape[1]  # Eq 3.2
    logits = tf.einsum("bija,ha->bhij", normalised, tf.reshape(layer.kernel, [-1, 3]))
    logits += tf.reshape(layer.bias, [-1, 1, 1])  # Eq 3.3
    if layer.revision == 1:
        return tf.sigmoid(logits)
    return tf.sigmoid(8 * logits) / tf.reduce_sum(tf.sigmoid(8 * logits), -1, keepdims=True)


def gafm(layer, x, neighbours, points, training):
    local = tf.reduce_max(tf.gather(x, neighbours, batch_dims=1), axis=2)
    weights, values = global_weights(layer, points), projection(layer.mlp, local, training)
    shares = np.array_split(np.arange(layer.units), weights.shape[1])
    mixed = tf.concat([weights[:, h] @ tf.gather(values, own, axis=2) for h, own in enumerate(shares)], -1)
    return tf.concat([mixed / (points.shape[1] if layer.revision == 1 else 1), local], -1)  # Eq 3.4


def error_of(layer, f_s, training):
    """Eq 3.11."""
    projected = projection(layer.project, f_s, training)
    if layer.revision == 1:
        return f_s - projection(layer.back_project, projected, training)
    return f_s - affine(layer.back_project, projected)


def effm(layer, maps, training):
    f_s = tf.concat(maps, -1)  # Eqs 3.9, 3.10
    if layer is None:
        return f_s
    error = projection(layer.project_error, error_of(layer, f_s, training), training)
    return tf.concat([projection(layer.project, f_s, training), error], -1)  # Eq 3.12


def begin(model, points, training):
    points -= tf.reduce_mean(points, axis=1, keepdims=True)
    points /= tf.reduce_max(tf.norm(points, axis=-1), axis=1)[:, None, None]
    neighbours = knn(points, model.k)
    embedded = projection(model.embed, points, training)
    context = [gafm(model.context, embedded, neighbours, points, training)] if model.gafm else []
    return embedded, neighbours, context


def head(model, x, training):
    for layer in model.head:
        x = projection(layer, x, training)
    return affine(model.logits, x)


def classifier(model, points, training=False):
    """Figure 1a, without dropout."""
    embedded, neighbours, context = begin(model, points, training)
    x = agconv(model.first, embedded, neighbours, training)
    for convolution, fusion in zip(model.convolutions, model.fusions, strict=True):
        graph = knn(x, model.k) if model.dynamic_graph else neighbours
        x = effm(fusion, [x, agconv(convolution, x, graph, training)], training)
    x = effm(model.last_fusion, [x, *context], training)  # Eq 3.13
    return head(model, tf.reduce_max(x, axis=1, keepdims=True), training)[:, 0]


def segmenter(model, points, category, training=False):
    """Figure 1b, without dropout."""
    x, neighbours, context = begin(model, points, training)
    maps = [x := agconv(convolution, x, neighbours, training) for convolution in model.convolutions]
    x = effm(model.fusion, [*maps, *context], training)
    overall = tf.concat([tf.reduce_max(x, axis=1), tf.one_hot(category, model.num_categories)], -1)
    x = tf.concat([x, tf.tile(overall[:, None], [1, x.shape[1], 1])], -1)
    kernel = tf.concat(
        [layer.kernel for layer in (model.combine.linear, model.from_pooled, model.from_category)], 0
    )
    return head(model, leaky(batch_norm(model.combine.norm, x @ kernel, training)), training)
