"""Where a run trains: on one device, on all of a machine's, or on the machines of `TF_CONFIG`."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from pointcore.backend import IS_LEGACY, keras
from pointcore.messages.errors import InputError
from pointcore.settings.training import TrainingSettings
from pointcore.training.cluster import has_cluster


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """With `TF_CONFIG`, this must be called before any tensor exists."""
    if has_cluster():
        if not IS_LEGACY:
            raise InputError("Keras 3 cannot `fit` on several machines: set TF_USE_LEGACY_KERAS=1.")
        return tf.distribute.MultiWorkerMirroredStrategy()
    gpus = tf.config.list_logical_devices("GPU")
    devices = gpus or tf.config.list_logical_devices("CPU")
    if len(devices) < 2:
        return tf.distribute.get_strategy()
    return tf.distribute.MirroredStrategy(devices, None if gpus else tf.distribute.ReductionToOneDevice())


@contextmanager
def training_scope(settings: TrainingSettings) -> Iterator[None]:
    """A model made in here is seeded, spread over the devices, and in the run's precision."""
    replicas = strategy().num_replicas_in_sync
    if settings.batch_size % replicas:
        raise InputError(
            f"`batch_size` must be a multiple of the {replicas} devices, not {settings.batch_size}."
        )
    keras.utils.set_random_seed(settings.seed)
    policy = keras.mixed_precision.global_policy()
    keras.mixed_precision.set_global_policy("mixed_bfloat16" if settings.mixed_precision else "float32")
    try:
        with strategy().scope():
            yield
    finally:
        keras.mixed_precision.set_global_policy(policy)


def is_writer() -> bool:
    return bool(strategy().extended.should_checkpoint) if _spans_machines() else True


def from_every_machine(number: int) -> np.ndarray:
    """Returns the number that each worker passes. All must call this together."""
    return _gather()(tf.constant([number])).numpy() if _spans_machines() else np.array([number])


def _spans_machines() -> bool:
    return isinstance(strategy(), tf.distribute.MultiWorkerMirroredStrategy)


@functools.cache
def _gather() -> tf.types.experimental.PolymorphicFunction:
    return tf.function(lambda own: strategy().gather(strategy().run(tf.identity, (own,)), 0), autograph=False)
