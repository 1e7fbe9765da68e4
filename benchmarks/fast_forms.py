"""The fast forms beside the literal equations, with the same weights and both under XLA.

python -m benchmarks.fast_forms
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

import gcnma
from benchmarks.timing import clouds, compare
from pointcore.backend import keras
from tests.reference import gcnma as literal
from tests.reference import ops as literal_ops


def under_xla(function: Callable[..., tf.Tensor], *inputs: tf.Tensor) -> Callable[[], Any]:
    compiled = tf.function(function, jit_compile=True, autograph=False)
    return lambda: compiled(*inputs).numpy()


def training_step(
    model: gcnma.GCNMA, forward: Callable[..., Any], chamfer: Callable[..., Any]
) -> Callable[..., Any]:
    optimizer = keras.optimizers.Adam(1e-4)
    optimizer.build(model.trainable_weights)

    def step(sparse: tf.Tensor, dense: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(chamfer(forward(sparse), dense))
        gradients = tape.gradient(loss, model.trainable_weights)
        optimizer.apply_gradients(zip(gradients, model.trainable_weights, strict=True))
        return loss

    return step


def gradient_of(distance: Callable[..., Any]) -> Callable[..., Any]:
    def gradient(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(a)
            value = distance(a, b)
        return tape.gradient(value, a)

    return gradient


def main() -> None:
    model = gcnma.GCNMA()
    for batch in (4, 16):
        inputs = clouds(batch, 256), clouds(batch, 1024)
        steps = {
            "fast": training_step(model, model, gcnma.ops.chamfer_distance),
            "literal": training_step(model, lambda x: literal.network(model, x), literal_ops.chamfer),
        }
        compare(f"GCNMA() training step, {batch} × 256", {n: under_xla(f, *inputs) for n, f in steps.items()})
    for batch, count in ((64, 256), (16, 1024), (1, 8192)):
        inputs = clouds(batch, count), clouds(batch, count) * 1.1
        forms = {"fast": gcnma.ops.chamfer_distance, "literal": literal_ops.chamfer}
        rivals = {name: under_xla(gradient_of(form), *inputs) for name, form in forms.items()}
        compare(f"Chamfer and its gradient, {batch} × {count}", rivals)


if __name__ == "__main__":
    main()
