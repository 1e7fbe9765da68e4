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
