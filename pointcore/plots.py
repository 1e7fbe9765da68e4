"""Pictures of clouds and results. Clouds are drawn with z up."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PIXELS, CLOSE_UP_PIXELS, DPI = 900, 600, 100
TOWARDS_CAMERA = np.array([0.52, -0.742, 0.423])
# Names are the user's text, so a dollar sign in one is not mathematics.
PLAIN = {"parse_math": False}


def check_writable(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: a picture's extension must be one of {', '.join(SUFFIXES)}.")
    atomic.check_writable(path)


def before_and_after(
    path: PathLike, titles: Sequence[str], whole: Sequence[np.ndarray], close: Sequence[np.ndarray]
) -> None:
    """Draws two clouds side by side, coloured by depth, over a close-up of each that faces the surface."""
    facing = np.linalg.svd(close[0] - close[0].mean(axis=0), full_matrices=False)[2][-1]
    views = [_View(whole[0], len(whole[1])), _View(close[0], len(close[1]), facing, CLOSE_UP_PIXELS)]
    heights = [view.height + 60 for view in views]
    figure = _figure(2 * max(view.width + 20 for view in views), sum(heights))
    grid = figure.subplots(2, 2, height_ratios=heights)
    figure.set_layout_engine("constrained")
    for row, view, clouds, names in zip(grid, views, (whole, close), (titles, ["Close-up"] * 2), strict=True):
        for axes, cloud, name in zip(row, clouds, names, strict=True):
            front, nearness = view.render(cloud)
            image = np.ma.masked_array(np.append(nearness, 0)[front], front < 0)
            axes.imshow(image, cmap="viridis_r", vmin=-0.15, vmax=1, origin="lower", interpolation="nearest")
            axes.set_title(name, fontsize=15)
            axes.set_axis_off()
    for axes in grid[0]:
        axes.add_patch(views[0].outline(close[0]))
    _save(figure, path)


def labelled(path: PathLike, points: np.ndarray, labels: np.ndarray, names: Sequence[str]) -> None:
    """Draws a cloud with a colour for each label, darker with depth, and a legend."""
    from matplotlib.patches import Patch

    present, places = np.unique(labels, return_inverse=True)
    colours = label_colours(np.arange(len(present)))
    view = _View(points, len(points) // 4)
    front, nearness = view.render(points)
    shaded = colours[places] * (0.55 + 0.45 * nearness.clip(0, 1))[:, None]
    figure = _figure(view.width, view.height)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.where(front[..., None] < 0, 1, shaded[front]), origin="lower", interpolation="nearest")
    axes.set_axis_off()
    patches = [Patch(color=colour) for colour in colours]
    legend = axes.legend(
        patches, ["name"] * len(present), loc="upper left", bbox_to_anchor=(1, 1), fontsize=14
    )
    for text, label in zip(legend.get_texts(), present, strict=True):
        text.set(text=names[label], **PLAIN)
    _save(figure, path, bbox_inches="tight")


def label_colours(labels: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps

    paired = np.array(colormaps["tab20"].colors)  # type: ignore[attr-defined]
    return np.vstack([paired[::2], paired[1::2]])[labels % len(paired)]


def curves(path: PathLike, epochs: Sequence[Mapping[str, Any]]) -> None:
    """Draws each figure against the step, from each epoch's "step", "train" and "validation"."""
    names, steps = list(epochs[-1]["validation"]), [epoch["step"] for epoch in epochs]
    figure = _figure(420 * len(names), 340)
    figure.set_layout_engine("constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for split in ("validation", "train"):
            if name in epochs[-1][split]:
                axes.plot(steps, [epoch[split].get(name) for epoch in epochs], ".-", label=split)
        axes.set(title=name, xlabel="step")
        axes.legend()
    _save(figure, path)


def confusion_matrix(path: PathLike, counts: np.ndarray, names: Sequence[str]) -> None:
    """Draws each true label's row as shares of that row, with the counts written in if they fit."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    side = int(np.clip(18 * len(names), 700, 4000))
    figure = _figure(side, side)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=90, **PLAIN)
    axes.set_yticks(range(len(names)), names, **PLAIN)
    axes.set(xlabel="Predicted", ylabel="True")
    for row, column in np.argwhere(counts) if len(names) <= 20 else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    _save(figure, path, bbox_inches="tight")


class _View:
    """A camera that frames a cloud. Its depth buffer costs far less than a scatter plot."""

    def __init__(
        self, points: np.ndarray, dots: int, towards: np.ndarray = TOWARDS_CAMERA, pixels: int = PIXELS
    ) -> None:
        towards = towards if towards @ TOWARDS_CAMERA > 0 else -towards
        azimuth = np.arctan2(towards[1], towards[0])
        right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
        self.axes = np.array([right, np.cross(towards, right), towards]).T
        low, high = np.quantile(points @ self.axes, [0.001, 0.999], axis=0)  # Strays do not set the frame.
        margin = 0.04 * ((high - low).max() or 1)
        self.low, self.span = low - margin, high - low + 2 * margin
        self.pixel = self.span[:2].max() / pixels
        self.width, self.height = np.ceil(self.span[:2] / self.pixel).astype(int)
        self.dot = int(np.clip(0.4 * pixels / np.sqrt(dots), 1, 8))

    def outline(self, points: np.ndarray) -> Any:
        """Returns a box around some points, to draw over the rendering."""
        from matplotlib.patches import Rectangle

        seen = (points @ self.axes - self.low)[:, :2] / self.pixel
        return Rectangle(seen.min(axis=0) - 3, *np.ptp(seen, axis=0) + 6, fill=False, color="red")

    def render(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the front point's row at each pixel, or −1, and each point's nearness from 0 to 1."""
        seen = points @ self.axes - self.low
        rows = np.flatnonzero(((seen >= 0) & (seen < self.span))[:, :2].all(axis=1))
        rows = rows[np.argsort(seen[rows, 2])]
        across, up = (seen[rows, :2] / self.pixel).astype(int).T
        ranks = np.full((self.height + self.dot, self.width + self.dot), -1)
        for dy, dx in np.ndindex(self.dot, self.dot):
            np.maximum.at(ranks, (up + dy, across + dx), np.arange(len(rows)))
        return np.append(rows, -1)[ranks[: self.height, : self.width]], seen[:, 2] / self.span[2]


def _figure(width: int, height: int) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width / DPI, height / DPI), dpi=DPI)


def _save(figure: Any, path: PathLike, **options: Any) -> None:
    with atomic.replacing(path) as draft:
        figure.savefig(draft, **options)
