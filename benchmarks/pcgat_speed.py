"""The classifier beside a literal DGCNN, both under XLA, at 1,024 points and k = 20.

python -m benchmarks.pcgat_speed
"""

import functools
from typing import Any

import numpy as np

import pcgat
from benchmarks.dgcnn import DGCNN
from benchmarks.timing import clouds, compare


def main() -> None:
    models: dict[str, Any] = {"pcgat": pcgat.Classifier(40, channels=3), "DGCNN": DGCNN(40, channels=3)}
    for model in models.values():
        model.compile("adam", pcgat.losses.CrossEntropy(), jit_compile=True)
    points, labels = clouds(8, 1024), np.arange(8)
    steps = {name: functools.partial(model.train_on_batch, points, labels) for name, model in models.items()}
    compare("Training step, 8 × 1,024", steps, rounds=5)
    for batch in (1, 8):
        calls = {
            name: functools.partial(model.predict_on_batch, points[:batch]) for name, model in models.items()
        }
        compare(f"Inference, {batch} × 1,024", calls)


if __name__ == "__main__":
    main()
