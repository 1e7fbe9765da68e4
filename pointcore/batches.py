"""tf.data pipelines whose every batch follows from a seed and its step, so that a run can resume anywhere."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.errors import InputError, whole_number

ORDER, CONTENT = 0, 1  # Separate random streams from one seed.


@dataclass(frozen=True)
class Examples:
    """A split of a data set.

    Attributes:
        count: Number of examples.
        make_batch: Returns the arrays for some examples' numbers, using the given randomness alone.
    """

    count: int
    make_batch: Callable[[np.ndarray, np.random.Generator], Any]

    def steps_per_pass(self, batch_size: int) -> int:
        return -(-self.count // whole_number("batch_size", batch_size))

    def in_order(self, batch_size: int) -> tf.data.Dataset:
        """Every example once, the same on each pass."""

        def batch_at(step: int) -> Any:
            numbers = np.arange(step * batch_size, min((step + 1) * batch_size, self.count))
            return self.make_batch(numbers, np.random.default_rng(step))

        return _dataset(batch_at, tf.data.Dataset.range(self.steps_per_pass(batch_size)))

    def shuffled(self, batch_size: int, seed: int) -> tf.data.Dataset:
        """One pass of full batches, shuffled and augmented anew each time that it is read."""
        steps = self.steps_per_pass(batch_size)
        laps = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        numbered = laps.flat_map(lambda lap: tf.data.Dataset.range(lap * steps, (lap + 1) * steps))
        numbered = numbered.apply(tf.data.experimental.assert_cardinality(steps))
        return _dataset(self.training_batches(batch_size, seed, steps * batch_size), numbered, batch_size)

    def from_step(self, batch_size: int, seed: int, start: int, steps: int) -> tf.data.Dataset:
        """A stretch of the endless training stream."""
        batch_at = self.training_batches(batch_size, seed, self.count)
        return _dataset(batch_at, tf.data.Dataset.range(start, start + steps), batch_size)

    def training_batches(self, batch_size: int, seed: int, lap_size: int) -> Callable[[int], Any]:
        """Returns the batch at any step of a stream that is shuffled anew every `lap_size` examples."""

        @functools.lru_cache(2)
        def order(lap: int) -> np.ndarray:
            return np.resize(np.random.default_rng([seed, ORDER, lap]).permutation(self.count), lap_size)

        def batch_at(step: int) -> Any:
            places = (divmod(step * batch_size + slot, lap_size) for slot in range(batch_size))
            numbers = np.array([order(lap)[place] for lap, place in places])
            return self.make_batch(numbers, np.random.default_rng([seed, CONTENT, step]))

        return batch_at


@contextmanager
def plain_data_errors() -> Iterator[None]:
    """Unwraps an `InputError` of `make_batch`, which tf.data passes on as text inside its own error."""
    try:
        yield
    except tf.errors.OpError as error:
        if found := re.search(rf"{InputError.__name__}: (.*)", error.message):
            raise InputError(found[1]) from None
        raise


def _dataset(
    batch_at: Callable[[int], Any], steps: tf.data.Dataset, size: int | None = None
) -> tf.data.Dataset:
    # Not `from_generator`, which changes malloc's settings for the whole process and so slows XLA.
    example = batch_at(0)
    arrays = tf.nest.flatten(example)

    def read(step: tf.Tensor) -> Any:
        dtypes = [array.dtype for array in arrays]
        tensors = tf.numpy_function(lambda step: tf.nest.flatten(batch_at(int(step))), [step], dtypes)
        shaped = [
            tf.ensure_shape(t, (size, *array.shape[1:])) for t, array in zip(tensors, arrays, strict=True)
        ]
        return tf.nest.pack_sequence_as(example, shaped)

    return steps.map(tf.autograph.experimental.do_not_convert(read)).prefetch(2)
