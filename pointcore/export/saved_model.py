"""Writes a SavedModel, and proves it before it appears."""

import tensorflow as tf

from pointcore.export.warm_up import SIGNATURE, write_warm_up
from pointcore.files import atomic, outputs
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.models.base import PresetModel
from pointcore.ops.gradients import forward_only
from pointcore.tasks.registry import task_of


def save(model: PresetModel, path: PathLike) -> None:
    """Writes the model's SavedModel, if that loads and answers as the library does."""
    outputs.check(path, outputs.SAVED_MODEL)
    model.check_built()
    serving = task_of(model).serving(model)
    examples, names = serving.examples, serving.names
    specs = {
        name: tf.TensorSpec((None, None, *array.shape[2:])[: array.ndim], array.dtype, name)
        for name, array in examples[0].items()
    }
    with forward_only():
        signatures = {
            SIGNATURE: tf.function(
                lambda **inputs: serving.serve(**inputs), autograph=False
            ).get_concrete_function(**specs)
        }
    if names:
        lists = tf.function(
            lambda: {key: tf.constant(texts) for key, texts in names.items()}, autograph=False
        )
        signatures["names"] = lists.get_concrete_function()
    module = tf.Module()
    module.weights = list(signatures[SIGNATURE].variables)
    with atomic.replacing_folder(path) as draft:
        try:
            tf.saved_model.save(module, str(draft), signatures)
            write_warm_up(draft, examples)
        except tf.errors.OpError as error:
            raise OSError(error.message) from error
        loaded = tf.saved_model.load(str(draft))
        for request in examples:
            answer = loaded.signatures[SIGNATURE](**{name: tf.constant(v) for name, v in request.items()})
            if problem := serving.difference(
                request, {name: values.numpy() for name, values in answer.items()}
            ):
                raise InputError(
                    f"Nothing was written to {path}, since the export failed its check: {problem}."
                )
