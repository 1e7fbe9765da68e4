"""tf.data pipelines whose every batch follows from a seed and its step, so that a run can resume anywhere."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore.messages.errors import InputError, whole_number

ORDER, CONTENT = 0, 1  # Separate random streams from one seed.


@dataclass(frozen=True)
class Examples:
    """A split of a data set.

    Attributes:
        count: Number of examples.
        make: Returns an example's arrays from its number, using the given randomness alone. Each example
            has randomness of its own, so that a batch is the same however many devices share it.
        sizes: Point counts that the steps of `from_step` take in turn. `make` then gets one as `size`.
    """

    count: int
    make: Callable[..., Any]
    sizes: Sequence[int] = ()

    def steps_per_pass(self, batch_size: int) -> int:
        return -(-self.count // whole_number("batch_size", batch_size))

    def in_order(self, batch_size: int) -> tf.data.Dataset:
        """Every example once, the same on each pass."""

        def batch_at(step: int) -> Any:
            numbers = range(step * batch_size, min((step + 1) * batch_size, self.count))
            return _stack([self.make(number, np.random.default_rng(number)) for number in numbers])

        return _dataset(batch_at, tf.data.Dataset.range(self.steps_per_pass(batch_size)))

    def shuffled(self, batch_size: int, seed: int) -> tf.data.Dataset:
        """One pass of full batches, shuffled and augmented anew each time that it is read."""
        steps = self.steps_per_pass(batch_size)
        laps = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        numbered = laps.flat_map(lambda lap: tf.data.Dataset.range(lap * steps, (lap + 1) * steps))
        numbered = numbered.apply(tf.data.experimental.assert_cardinality(steps))
        return _dataset(self.training_batches(batch_size, seed, steps * batch_size), numbered, batch_size)

    def from_step(
        self, batch_size: int, seed: int, start: int, steps: int, own: range = range(1), shares: int = 1
    ) -> tf.data.Dataset:
        """A stretch of the endless training stream: the `own` of each batch's `shares`."""
        size = batch_size // shares
        sized = [replace(self, make=functools.partial(self.make, size=points)) for points in self.sizes]
        turns = [each.training_batches(size, seed, self.count) for each in sized or [self]]
        numbered = tf.data.Dataset.range(start, start + steps).flat_map(
            lambda step: tf.data.Dataset.range(step * shares + own.start, step * shares + own.stop)
        )
        return _dataset(
            lambda share: turns[share // shares % len(turns)](share), numbered, size, len(turns) > 1
        )

    def training_batches(self, batch_size: int, seed: int, lap_size: int) -> Callable[[int], Any]:
        """Returns the batch at any step of a stream that is shuffled anew every `lap_size` examples."""

        @functools.lru_cache(2)
        def order(lap: int) -> np.ndarray:
            return np.resize(np.random.default_rng([seed, ORDER, lap]).permutation(self.count), lap_size)

        def example_at(place: int) -> Any:
            lap, turn = divmod(place, lap_size)
            return self.make(order(lap)[turn], np.random.default_rng([seed, CONTENT, place]))

        def batch_at(step: int) -> Any:
            return _stack([example_at(place) for place in range(step * batch_size, (step + 1) * batch_size)])

        return batch_at


def held_out(groups: np.ndarray, stride: int) -> np.ndarray:
    """Marks every `stride`-th of some numbered groups for validation, or the last if there are fewer."""
    stride = min(stride, groups.max(initial=0) + 1)
    return groups % stride == stride - 1


def _stack(examples: list[Any]) -> Any:
    return tf.nest.map_structure(lambda *arrays: np.stack(arrays), *examples)


@contextmanager
def plain_data_errors() -> Iterator[None]:
    """Unwraps an `InputError` of `Examples.make`, which tf.data passes on as text inside its own error."""
    try:
        yield
    except tf.errors.OpError as error:
        if found := re.search(rf"{InputError.__name__}: (.*)", error.message):
            raise InputError(found[1]) from None
        raise


def _dataset(
    batch_at: Callable[[int], Any], steps: tf.data.Dataset, size: int | None = None, any_points: bool = False
) -> tf.data.Dataset:
    # Not `from_generator`, which changes malloc's settings for the whole process and so slows XLA.
    example = batch_at(0)
    arrays = tf.nest.flatten(example)
    shapes = [[size, *array.shape[1:]] for array in arrays]
    if any_points:
        shapes = [[size, None, *shape[2:]] if shape[1:] else shape for shape in shapes]

    def read(step: tf.Tensor) -> Any:
        dtypes = [array.dtype for array in arrays]
        tensors = tf.numpy_function(lambda step: tf.nest.flatten(batch_at(int(step))), [step], dtypes)
        return tf.nest.pack_sequence_as(example, list(map(tf.ensure_shape, tensors, shapes)))

    options = tf.data.Options()
    options.autotune.enabled = False  # An epoch's end would wait, up to a minute, for the tuner to wake.
    return steps.map(tf.autograph.experimental.do_not_convert(read)).prefetch(2).with_options(options)
