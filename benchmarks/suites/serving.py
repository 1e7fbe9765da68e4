"""Each SavedModel, without XLA, beside the library's own compiled call."""

import argparse
import functools
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

import gcnma
import pcgat
from benchmarks.calls import surface
from benchmarks.timing import compare
from pcgat.pipeline import LibraryPipeline
from pointcore.models.loading import resolve
from pointcore.tasks.registry import task_of, tasks


def run(options: argparse.Namespace) -> None:
    upsampler = gcnma.GCNMA.from_preset(options.upsampler)
    _race(
        options.upsampler,
        gcnma.export,
        upsampler,
        lambda points: gcnma.upsample(points, model=upsampler, jit_compile=True),
    )
    for preset, category in (("pcgat_objects", None), ("pcgat_modelnet10", None), ("pcgat_psb_parts", 0)):
        model = resolve(preset, tasks())
        own = functools.partial(
            _predict, LibraryPipeline(model, expected=LibraryPipeline.WORTH_COMPILING), category
        )
        others = {} if category is None else {"category": tf.constant([category])}
        _race(preset, pcgat.export, model, own, **others)


def _predict(pipeline: LibraryPipeline, category: int | None, points: np.ndarray) -> Any:
    settings = pcgat.settings.PartPredictionSettings(category=category)
    return task_of(pipeline.model).predict(pipeline, pcgat.io.PointCloud(points), "The cloud", settings)


def _race(name: str, export: Callable[..., None], model: Any, own: Callable[..., Any], **others: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export(model, folder)
        loaded = tf.saved_model.load(folder)
    serve = loaded.signatures["serving_default"]
    for count in (1500, 20_000):
        points = surface(count)
        request = tf.constant(points[None], serve.structured_input_signature[1]["points"].dtype)
        rivals = {
            "the library": functools.partial(own, points),
            "SavedModel": functools.partial(serve, points=request, **others),
        }
        compare(f"{name}, {count:,} points", rivals)
