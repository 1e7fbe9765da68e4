"""The steps around a network for one cloud. The library and a SavedModel run the same ones."""

from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.models.base import ShapeModel
from pcgat.sampling import MIN_POINTS
from pcgat.settings import UpAxisSettings
from pointcore.export.arrays import GRAPH
from pointcore.geometry.arrays import NUMPY
from pointcore.messages.errors import InputError
from pointcore.models.inference import infer, uses_of


class Pipeline:
    """Samples a cloud for a model, and runs the model on the sample.

    Attributes:
        xp: The array operations that a task's own steps must use.
        up_axis: What is up in the clouds.
        knows_up: That was given, and is not just the model's own.
    """

    xp: Any

    def __init__(self, model: ShapeModel, up_axis: str | None = None) -> None:
        self.model, self.sampling = model, model.sampling
        self.up_axis = UpAxisSettings(up_axis=up_axis).up_axis or model.up_axis
        self.knows_up = up_axis is not None

    def sample(self, table: Any, source: str) -> tuple[Any, Any, Any]:
        """Returns an `(N, channels)` cloud's valid rows, its sampled rows, and those as the model's input."""
        valid, pool = self.sampling.pool(table[:, :3], source, self.xp)
        return valid, pool, self.sampling.inputs(self.xp.take(table, pool), self.up_axis, source, self.xp)

    def logits(self, clouds: Any, **others: Any) -> Any:
        """Runs the model on `(batch, count, channels)` samples, which share the other inputs."""
        return self.xp.cast(self._run(*self.padded(clouds), others), "float64")

    def padded(self, clouds: Any) -> tuple[Any, Any]:
        """Returns `(batch, count, channels)` samples at the model's `num_points`, and that count."""
        count = self.xp.count(clouds[0])
        return self.xp.pad(clouds, [[0, 0], [0, self.model.num_points - count], [0, 0]]), count

    def _run(self, clouds: Any, count: Any, others: dict[str, Any]) -> Any:
        raise NotImplementedError


class LibraryPipeline(Pipeline):
    """Runs in NumPy, on about `expected` clouds, one at a time. A model that is much used is compiled."""

    WORTH_COMPILING = 30
    xp = NUMPY

    def __init__(self, model: ShapeModel, up_axis: str | None = None, expected: int = 1) -> None:
        if model.channels not in (None, 3 + len(model.attributes)):
            raise InputError("The model takes extra channels but has no `attributes` to name them.")
        super().__init__(model, up_axis)
        self.jit_compile = expected + next(uses_of(model)) >= self.WORTH_COMPILING

    def _run(self, clouds: np.ndarray, count: int, others: dict[str, Any]) -> np.ndarray:
        size = 1 if self.jit_compile else len(clouds)  # XLA would compile anew for each size.
        lengths = None if count == self.model.num_points else np.full(size, count, np.int32)
        others = {name: np.full(size, value, np.int32) for name, value in others.items()}
        batches = ({"points": batch, **others} for batch in np.split(clouds, len(clouds) // size))
        return np.concatenate([infer(self.model, inputs, lengths, self.jit_compile) for inputs in batches])


class GraphPipeline(Pipeline):
    """Runs inside a served graph."""

    xp = GRAPH

    def _run(self, clouds: tf.Tensor, count: tf.Tensor, others: dict[str, Any]) -> tf.Tensor:
        batch = tf.shape(clouds)[:1]
        inputs = {name: tf.fill(batch, value) for name, value in others.items()}
        inputs["points"] = tf.ensure_shape(clouds, [None, self.model.num_points, self.model.channels])
        return self.model(inputs, lengths=tf.fill(batch, count))

    def example_clouds(self) -> list[np.ndarray]:
        """Returns a request with fewer points than the model reads, and one with more than its pool."""
        model, rng = self.model, np.random.default_rng(0)
        counts = (max(model.num_points // 2, MIN_POINTS), self.sampling.pool_size + 100)
        stretch = np.linspace(1, 3, model.channels, dtype=np.float32)
        return [rng.random((1, count, model.channels), np.float32) * stretch for count in counts]
