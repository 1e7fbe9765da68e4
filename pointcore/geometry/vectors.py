"""Arithmetic on arrays of vectors, which lie along the last axis."""

import numpy as np


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...c,...c->...", a, b)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """A zero vector stays zero."""
    lengths = length(vectors)[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def rejection(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Returns the part of each vector that is at right angles to its unit direction."""
    return vectors - dot(vectors, directions)[..., None] * directions


def perpendicular(directions: np.ndarray) -> np.ndarray:
    """Returns some unit vector at right angles to each unit direction."""
    return unit(rejection(np.eye(3)[abs(directions).argmin(axis=-1)], directions))


def principal_axes(points: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Returns the variances of `(..., k, 3)` points, least first, and their unit axes as rows."""
    weights = np.ones(points.shape[:-1]) if weights is None else weights
    weights = (weights / weights.sum(axis=-1, keepdims=True))[..., None, :]
    centred = points - weights @ points
    variances, axes = np.linalg.eigh((centred.swapaxes(-1, -2) * weights) @ centred)
    return variances.clip(0), axes.swapaxes(-1, -2)


def spiral(count: int, angle: float) -> np.ndarray:
    """Returns directions spread evenly within an angle of z, on a Fibonacci spiral."""
    heights = 1 - (np.arange(count) + 0.5) / count * (1 - np.cos(angle))
    turns, radii = np.arange(count) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights])
