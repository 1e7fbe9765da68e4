"""The requests that TensorFlow Serving runs before it takes any other.

Their message types are in tensorflow-serving-api, which would pin TensorFlow's version and add gRPC.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue

SIGNATURE = "serving_default"


def write_warm_up(folder: Path, requests: Iterable[Mapping[str, np.ndarray]]) -> None:
    (folder / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(folder / "assets.extra" / "tf_serving_warmup_requests")) as writer:
        for inputs in requests:
            request = _field(1, _field(3, SIGNATURE.encode()))  # PredictRequest.model_spec.signature_name
            for name, array in inputs.items():  # PredictRequest.inputs
                request += _field(
                    2, _field(1, name.encode()) + _field(2, tf.make_tensor_proto(array).SerializeToString())
                )
            writer.write(_field(6, _field(1, request)))  # PredictionLog.predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """Encodes the content as a message's field 1, then changes that number in the first byte."""
    return bytes([number << 3 | 2]) + BytesValue(value=content).SerializeToString()[1:]
