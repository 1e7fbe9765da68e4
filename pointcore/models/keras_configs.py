"""Stores a user's Keras model as its config, and builds one from a file's config without running its code."""

import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pointcore.backend import keras
from pointcore.files import hdf5
from pointcore.messages.errors import InputError
from pointcore.models.presets import blaming

KERAS_MODULES = re.compile(
    r"(tf_)?keras(\.(layers|initializers|regularizers|constraints|dtype_policies|mixed_precision)"
    r"|\.src\.(models|engine)\.functional|\.src\.ops\.\w+)?"
)
REMEDY = "Build the network in Python, and pass it as `model`, or as `from_preset(RUN, network=...)`."
PLAIN_VALUES = {"__keras_tensor__", "__tuple__", "__slice__", "__ellipsis__", "__numpy__", "__tensor__"}
# These run code, or open a file, that the config names.
UNSAFE_LAYERS = re.compile(
    r"Lambda|TFSMLayer|.*Wrapper|(Jax|Flax|TensorFlowOp)Layer|.*Lookup|TextVectorization"
)
# tf-keras stores an operator as the name of a TensorFlow function.
SAFE_FUNCTIONS = re.compile(
    r"(math|nn|linalg|__operators__)\.\w+|(compat\.v1\.)?"
    r"(cast|concat|expand_dims|gather|repeat|reshape|shape|split|squeeze|stack|tile|transpose)"
)


def describe(network: Any) -> dict[str, Any]:
    """Returns the network's config, or only its class's name if it cannot give one."""
    try:
        config = json.loads(json.dumps(keras.saving.serialize_keras_object(network)))
    except (NotImplementedError, TypeError, ValueError):
        return {"class_name": type(network).__name__}
    return {key: value for key, value in config.items() if key != "compile_config"}


def rebuild(config: Mapping[str, Any]) -> Any:
    _check(config)
    try:
        return keras.saving.deserialize_keras_object(dict(config))
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(
            f"this Keras cannot build its network, which another may have stored. {REMEDY}"
        ) from error


def load_keras_file(path: Path) -> Any:
    with blaming(path):
        if not zipfile.is_zipfile(path):
            raise InputError("it is not a .keras file.")
        with zipfile.ZipFile(path) as archive:
            _check(json.loads(archive.read("config.json")) | {"compile_config": None})
            with archive.open("model.weights.h5") as weights:
                hdf5.open_contained(weights).close()  # type: ignore[arg-type]
        return keras.models.load_model(path, compile=False)


def _check(config: Any) -> None:
    for part in _objects_in(config):
        if not _is_safe(part):
            raise InputError(
                f"its {part['class_name']} is not registered with Keras, or could run code from the file. "
                + REMEDY
            )


def _objects_in(config: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(config, Mapping):
        if "class_name" in config:
            yield config
        config = list(config.values())
    for child in config if isinstance(config, list) else ():
        yield from _objects_in(child)


def _is_safe(part: Mapping[str, Any]) -> bool:
    name, config, registered = part["class_name"], part.get("config"), keras.utils.get_custom_objects()
    if name == "function":
        return config in registered or (
            part.get("module") == "builtins" and hasattr(keras.activations, str(config))
        )
    if name in PLAIN_VALUES or part.get("registered_name") in registered:
        return True
    if not isinstance(config, Mapping) or name.startswith("__") or UNSAFE_LAYERS.fullmatch(name):
        return False
    if name.endswith(("OpLambda", "InstanceProperty", "InstanceMethod", "ClassMethod")):
        return SAFE_FUNCTIONS.fullmatch(config.get("function", "")) is not None
    return KERAS_MODULES.fullmatch(part.get("module") or "") is not None
