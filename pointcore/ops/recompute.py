"""A loop whose large intermediate tensors exist for one item at a time, forward and backward."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from pointcore.ops.gradients import custom_gradient


def recomputed_map(
    function: Callable[..., tf.Tensor], items: Sequence[tf.Tensor], shared: Sequence[tf.Tensor]
) -> tf.Tensor:
    """Stacks `function(*item, *shared)` over the first axis of `items`, in the first item's type.

    The backward pass computes each item again, where `tf.map_fn` alone would store every intermediate.
    """

    @custom_gradient
    def mapped(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[Any]]]:
        stacks, constants = tensors[: len(items)], tensors[len(items) :]
        floats = [place for place, tensor in enumerate(tensors) if tensor.dtype.is_floating]

        def item_gradients(item: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
            inputs = [tf.identity(tensor) for tensor in (*item[1:], *constants)]
            sources = [inputs[place] for place in floats]
            with tf.GradientTape() as tape:
                tape.watch(sources)
                output = function(*inputs)
            return [tf.convert_to_tensor(each) for each in tape.gradient(output, sources, item[0])]

        def gradients(upstream: tf.Tensor) -> list[Any]:
            dtypes = [tensors[place].dtype for place in floats]
            found = _map(item_gradients, (tf.convert_to_tensor(upstream), *stacks), dtypes)
            sums = {
                p: g if p < len(items) else tf.reduce_sum(g, 0) for p, g in zip(floats, found, strict=True)
            }
            return [sums.get(place) for place in range(len(tensors))]

        return _map(lambda item: function(*item, *constants), stacks, stacks[0].dtype), gradients

    return mapped(*items, *map(tf.convert_to_tensor, shared))


def _map(function: Callable[..., Any], items: tuple[tf.Tensor, ...], dtypes: Any) -> Any:
    return tf.map_fn(function, items, fn_output_signature=dtypes, parallel_iterations=1)
