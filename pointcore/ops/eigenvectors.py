"""Eigenvectors of many symmetric 3 × 3 matrices, in closed form. A matrix's entries lead: `(3, 3, count)`.

TensorFlow's solver takes one matrix at a time, and no converter knows it. This follows Eberly, "A Robust
Eigensolver for 3 × 3 Symmetric Matrices": the eigenvalue farthest from the other two has a well-conditioned
vector, and a 2 × 2 problem is left.
"""

import tensorflow as tf

from pointcore.ops.xla import materialised

# Keeps roots and their slopes finite where eigenvalues are equal.
TINY = 1e-20
NEWTON_STEPS = 3


def eigenvectors(matrices: tf.Tensor) -> tf.Tensor:
    """Returns unit vectors as the rows of `(3, 3, count)`, from the least eigenvalue to the greatest."""
    identity = tf.eye(3, dtype=matrices.dtype)[..., None]
    centred = matrices - identity * (matrices[0, 0] + matrices[1, 1] + matrices[2, 2]) / 3
    # With this scale, the eigenvalues are the roots of x³ − 3x − determinant.
    scaled = materialised(centred * tf.math.rsqrt(tf.reduce_sum(centred**2, axis=[0, 1]) / 6 + TINY))
    determinant = _dot(scaled[0], _cross(scaled[1], scaled[2]))
    root = 3**0.5 + (1 - 3**0.5 / 2) * abs(determinant)
    for _ in range(NEWTON_STEPS):
        root = (2 * root * root * root + abs(determinant)) / (3 * root * root - 3)
    is_greatest = determinant >= 0
    lone = materialised(_null_vector(materialised(scaled - identity * tf.where(is_greatest, root, -root))))
    lesser, greater = _within_plane(scaled, lone)
    return materialised(
        tf.where(is_greatest, tf.stack([lesser, greater, lone]), tf.stack([lone, lesser, greater]))
    )


def _null_vector(matrix: tf.Tensor) -> tf.Tensor:
    """Each row of the adjugate of a matrix of rank 2 is a multiple of it. The longest is the most exact."""
    x, y, z = (materialised(_cross(matrix[(n + 1) % 3], matrix[(n + 2) % 3])) for n in range(3))
    return _unit(tf.where((x[0] >= y[1]) & (x[0] >= z[2]), x, tf.where(y[1] >= z[2], y, z)))


def _within_plane(matrix: tf.Tensor, normal: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the two eigenvectors at right angles to a third, the lesser eigenvalue's first."""
    x, y, z = tf.unstack(normal)
    zero = tf.zeros_like(x)
    u = materialised(_unit(tf.where(abs(x) > abs(y), tf.stack([-z, zero, x]), tf.stack([zero, z, -y]))))
    v = materialised(_cross(normal, u))
    of_u, of_v = (materialised(_dot(matrix, each[:, None])) for each in (u, v))
    half, mixed = (_dot(u, of_u) - _dot(v, of_v)) / 2, _dot(u, of_v)
    larger = abs(half) + tf.sqrt(half * half + mixed * mixed + TINY)
    turn = tf.where(half >= 0, tf.stack([larger, mixed]), tf.stack([mixed, larger]))
    cosine, sine = tf.unstack(materialised(_unit(turn)))
    return cosine * v - sine * u, cosine * u + sine * v


def _dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.add_n(tf.unstack(a * b))


def _cross(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.stack([a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3)])


def _unit(vectors: tf.Tensor) -> tf.Tensor:
    return vectors / tf.sqrt(_dot(vectors, vectors))
