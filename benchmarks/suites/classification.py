"""The pcgat models beside DGCNN."""

import argparse
import functools
from typing import Any

import numpy as np

import pcgat
from benchmarks.calls import clouds
from benchmarks.machine import TRAINING_PRODUCTS, product_flop
from benchmarks.peers import dgcnn, torch_dgcnn
from benchmarks.timing import compare

CLASSES, PARTS, CATEGORIES = 40, 50, 16


def run(options: argparse.Namespace) -> None:
    models = {"ours": pcgat.Classifier(CLASSES, channels=3), "DGCNN, XLA": dgcnn.DGCNN(CLASSES)}
    _compile(models)
    for batch, count in ((8, 1024), (4, 2048)):
        points, labels = clouds(batch, count).numpy(), np.arange(batch)
        step, call = (
            torch_dgcnn.training_step(points, labels, CLASSES),
            torch_dgcnn.inference(points, CLASSES),
        )
        _race(f"Classifier, {batch} × {count}", models, points, labels, [step, call])

    ours = pcgat.PartSegmenter(PARTS, CATEGORIES, channels=3)
    models = {"ours": ours, "DGCNN, XLA": dgcnn.DGCNNSegmenter(PARTS, CATEGORIES)}
    _compile(models)
    inputs = {"points": points, "category": labels}
    _race(f"PartSegmenter, {batch} × {count}", models, inputs, np.zeros((batch, count), int), [])


def _compile(models: dict[str, Any]) -> None:
    for model in models.values():
        model.compile("adam", pcgat.losses.CrossEntropy(), jit_compile=True)


def _race(title: str, models: dict[str, Any], inputs: Any, labels: np.ndarray, in_torch: list[Any]) -> None:
    flop = product_flop(lambda: models["ours"](inputs))
    steps = {name: functools.partial(model.train_on_batch, inputs, labels) for name, model in models.items()}
    calls = {name: functools.partial(model.predict_on_batch, inputs) for name, model in models.items()}
    if in_torch:
        steps["DGCNN, PyTorch"], calls["DGCNN, PyTorch"] = in_torch
    compare(f"{title}, training step", steps, TRAINING_PRODUCTS * flop)
    compare(f"{title}, inference", calls, flop)
