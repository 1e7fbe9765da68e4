"""Charts of a run's figures and of a model's mistakes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pointcore.files.atomic import PathLike
from pointcore.plots.figures import PLAIN, new_figure, save


def draw_curves(path: PathLike, epochs: Sequence[Mapping[str, Any]]) -> None:
    """Draws each figure against the step, from each epoch's "step", "train" and "validation"."""
    names, steps = list(epochs[-1]["validation"]), [epoch["step"] for epoch in epochs]
    figure = new_figure(420 * len(names), 340)
    figure.set_layout_engine("constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for split in ("validation", "train"):
            if name in epochs[-1][split]:
                axes.plot(steps, [epoch[split].get(name) for epoch in epochs], ".-", label=split)
        axes.set(title=name, xlabel="step")
        axes.legend()
    save(figure, path)


def draw_confusion_matrix(path: PathLike, counts: np.ndarray, names: Sequence[str]) -> None:
    """Draws each true label's row as shares of that row, with the counts written in if they fit."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    side = int(np.clip(18 * len(names), 700, 4000))
    figure = new_figure(side, side)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=90, **PLAIN)
    axes.set_yticks(range(len(names)), names, **PLAIN)
    axes.set(xlabel="Predicted", ylabel="True")
    for row, column in np.argwhere(counts) if len(names) <= 20 else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    save(figure, path, bbox_inches="tight")
