"""Scores a classifier on objects as they come: turned, cut, seen from one side, or of other kinds.

python -m benchmarks.real_objects --data=MODELNET10 [--others FILE...]
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

import pcgat
from pcgat.data.scanning import visible_rows
from pcgat.tasks.classification import ClassPrediction
from pointcore.data.augmentation import random_rotation

CALIBRATION_BINS = 15
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def upright(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Takes points with y up to any heading, and half of the time to z up."""
    angles = [rng.uniform(0, 360), rng.choice([0, 90])]
    return Rotation.from_euler("yx", angles, degrees=True).apply(points)


def dirty(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    strays = rng.uniform(5, 20, (3, 1)) * random_rotation(rng)
    return np.vstack([np.vstack([upright(points, rng), strays]) + rng.normal(0, 20, 3), np.zeros((200, 3))])


def tilted(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return upright(Rotation.from_euler("yx", [rng.uniform(0, 360), 20], degrees=True).apply(points), rng)


def cut(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return upright(points[np.argsort(points @ rng.normal(size=3))[: len(points) * 3 // 5]], rng)


def one_view(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sensor = Rotation.from_euler("zy", [25, rng.uniform(0, 360)], degrees=True).apply([3, 0, 0])
    return upright(points[visible_rows(points, sensor)], rng)


CHANGES: dict[str, Change] = {
    "Any heading, y or z up": upright,
    "That, off the origin, with no-return rows and strays": dirty,
    "Upright, then tilted by 20°": tilted,
    "Any rotation": lambda points, rng: points @ random_rotation(rng),
    "Upright, with two fifths cut away": cut,
    "Upright, from one view": one_view,
}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return abs(np.bincount(bins, confidence - right)).sum() / len(right)


def row(title: str, answers: list[ClassPrediction], truth: list[str]) -> str:
    names, confidence = zip(*(next(iter(answer.probabilities.items())) for answer in answers), strict=True)
    right, unknown = np.equal(names, truth), np.mean([answer.is_unknown for answer in answers])
    error = calibration_error(np.array(confidence), right)
    return f"| {title} | {right.mean():.1%} | {error:.1%} | {unknown:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="pcgat_objects")
    parser.add_argument("--data", required=True, help="A data set with y up.")
    parser.add_argument("--split", default="test")
    parser.add_argument("--others", nargs="*", default=[], help="Objects of none of the classes.")
    flags = parser.parse_args()
    catalogue, rng = pcgat.data.describe(flags.data), np.random.default_rng(0)
    shapes = catalogue.shapes(flags.split)
    clouds = [catalogue.read(shape).points.astype(float) for shape in shapes]
    print("| Input | Accuracy | Calibration error | Unknown |\n|---|---|---|---|")
    for title, change in CHANGES.items():
        answers = [pcgat.predict(flags.model, change(points, rng)) for points in clouds]
        print(row(title, answers, [catalogue.names[shape.label] for shape in shapes]), flush=True)
    if flags.others:
        unknown = np.mean([pcgat.predict(flags.model, path).is_unknown for path in flags.others])
        print(f"| {len(flags.others)} objects of other kinds | | | {unknown:.1%} |")


if __name__ == "__main__":
    main()
