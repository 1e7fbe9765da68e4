"""Writes a SavedModel, and proves it before it appears."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError
from pointcore.export.warm_up import SIGNATURE, write_warm_up
from pointcore.ops.gradients import forward_only

CONTENTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}

Arrays = Mapping[str, np.ndarray]


def check_writable(path: PathLike) -> None:
    folder = Path(path)
    if folder.exists() and not (folder.is_dir() and {child.name for child in folder.iterdir()} <= CONTENTS):
        raise InputError(f"Cannot write {path}: it exists, and is not a SavedModel.")
    atomic.check_writable(folder / "saved_model.pb")


def save(
    path: PathLike,
    serve: Callable[..., Mapping[str, tf.Tensor]],
    examples: list[Arrays],
    difference: Callable[[Arrays, Arrays], str | None],
    names: Mapping[str, Any] | None = None,
) -> None:
    """Writes the SavedModel, if it loads and answers as the library does.

    Args:
        serve: The signature. Its inputs are as the examples', with any batch size and point count.
        examples: Requests to check with and to warm up with.
        difference: From a request and its answer, says how the library's own answer differs, if it does.
        names: Lists of text for the signature "names" to return.
    """
    check_writable(path)
    specs = {
        name: tf.TensorSpec((None, None, *array.shape[2:])[: array.ndim], array.dtype, name)
        for name, array in examples[0].items()
    }
    with forward_only():
        signatures = {SIGNATURE: tf.function(serve, autograph=False).get_concrete_function(**specs)}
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
            if problem := difference(request, {name: values.numpy() for name, values in answer.items()}):
                raise InputError(
                    f"Nothing was written to {path}, since the export failed its check: {problem}."
                )
