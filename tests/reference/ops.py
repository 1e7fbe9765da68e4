"""Distances and neighbours by the whole matrix, as the equations print them."""

import tensorflow as tf


def squared_distances(a, b):
    return tf.reduce_sum(tf.square(a[:, :, None] - b[:, None]), axis=-1)


def knn(points, k):
    return tf.math.top_k(-squared_distances(points, points), k).indices


def chamfer(p, q):
    """Eq 3."""
    d = squared_distances(p, q)
    return tf.reduce_mean(tf.reduce_min(d, 2), 1) + tf.reduce_mean(tf.reduce_min(d, 1), 1)


def hausdorff(s1, s2):
    """Eqs 4–5."""
    d = tf.sqrt(squared_distances(s1, s2))
    return tf.maximum(tf.reduce_max(tf.reduce_min(d, 2), 1), tf.reduce_max(tf.reduce_min(d, 1), 1))


def affine(layer, x):
    y = tf.tensordot(x, tf.convert_to_tensor(layer.kernel), 1)
    return y if layer.bias is None else y + layer.bias


def edge_features(x, neighbours):
    """[x_i, x_j − x_i] for every edge."""
    x_j = tf.gather(x, neighbours, batch_dims=1)
    x_i = tf.broadcast_to(x[:, :, None], tf.shape(x_j))
    return tf.concat([x_i, x_j - x_i], -1)
