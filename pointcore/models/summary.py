"""A model's layers with their real shapes. Keras knows those only for a functional model."""

import math
from collections.abc import Iterator
from typing import Any
from unittest import mock

import tensorflow as tf

from pointcore.backend.private import sublayers
from pointcore.messages.tables import aligned


def summarise(model: Any, example: Any, expand_nested: bool) -> list[str]:
    """Returns a table of the layers in the order that they run, with what each gave for the example."""
    model(example)  # This builds it.
    layers = {id(layer): (layer, depth) for layer, depth in _descend(model, expand_nested)}
    shapes: dict[int, str] = {}

    def recording(key: int, call: Any) -> Any:
        def record(*arguments: Any, **keywords: Any) -> Any:
            shapes.setdefault(key, "")
            output = call(*arguments, **keywords)
            shapes[key] = _shape(output)
            return output

        return record

    patches = [
        mock.patch.dict(vars(layer), call=recording(key, layer.call)) for key, (layer, _) in layers.items()
    ]
    try:
        for patch in patches:
            patch.start()
        output = model(example)
    finally:
        for patch in patches:
            patch.stop()
    rows = [
        [f"{'  ' * depth}{layer.name} ({type(layer).__name__})", shape, f"{_count(layer.weights):,}"]
        for key, shape in shapes.items()
        for layer, depth in [layers[key]]
    ]
    total, trainable = _count(model.weights_by_name().values()), _count(model.trainable_weights)
    return [
        f"{type(model).__name__}: {_shape(example)} -> {_shape(output)}",
        *aligned([["Layer (type)", "Output shape", "Params"], *rows]),
        f"Total params: {total:,}, of which {trainable:,} are trainable",
    ]


def _descend(layer: Any, nested: bool, depth: int = 0) -> Iterator[tuple[Any, int]]:
    for child in sublayers(layer):
        yield child, depth
        if nested:
            yield from _descend(child, nested, depth + 1)


def _shape(tensors: Any) -> str:
    return ", ".join(str((None, *tensor.shape[1:])) for tensor in tf.nest.flatten(tensors))


def _count(weights: Any) -> int:
    return sum(math.prod(weight.shape) for weight in weights)
