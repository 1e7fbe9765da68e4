"""Pictures of clouds, with z up."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pointcore.files.atomic import PathLike
from pointcore.plots.figures import PLAIN, label_colours, new_figure, save

PIXELS, CLOSE_UP_PIXELS = 900, 600
TOWARDS_CAMERA = np.array([0.52, -0.742, 0.423])
FROM_ABOVE = np.array([0, -1e-9, 1])  # The slight lean puts north at the top.
# The colours that maps give to LAS's commonest classes.
MAP_COLOURS = {
    **{1: (0.6, 0.6, 0.7), 2: (0.95, 0.8, 0.55), 3: (0.7, 0.95, 0.4), 4: (0.4, 0.85, 0.3)},
    **{5: (0.15, 0.65, 0.2), 6: (0.95, 0.25, 0.2), 9: (0.2, 0.5, 1.0)},
}


def draw_before_and_after(
    path: PathLike, titles: Sequence[str], whole: Sequence[np.ndarray], close: Sequence[np.ndarray]
) -> None:
    """Draws two clouds side by side, coloured by depth, over a close-up of each that faces the surface."""
    facing = np.linalg.svd(close[0] - close[0].mean(axis=0), full_matrices=False)[2][-1]
    views = [_View(whole[0], len(whole[1])), _View(close[0], len(close[1]), facing, CLOSE_UP_PIXELS)]
    heights = [view.height + 60 for view in views]
    figure = new_figure(2 * max(view.width + 20 for view in views), sum(heights))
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
    save(figure, path)


def draw_labelled(
    path: PathLike, points: np.ndarray, labels: np.ndarray, names: Sequence[str], codes: Sequence[int] = ()
) -> None:
    """Draws a cloud with a colour for each label, darker with depth, and a legend.

    Args:
        codes: Each label's class code in a scan, which is then drawn as a map.
    """
    from matplotlib.patches import Patch

    present, places = np.unique(labels, return_inverse=True)
    colours = label_colours(np.arange(len(present)))
    if codes and all(codes[label] in MAP_COLOURS for label in present):
        colours = np.array([MAP_COLOURS[codes[label]] for label in present])
    view = _View(points, len(points) // 30 + 1, FROM_ABOVE) if codes else _View(points, len(points) // 4)
    front, nearness = view.render(points)
    shaded = colours[places] * (0.55 + 0.45 * nearness.clip(0, 1))[:, None]
    figure = new_figure(view.width, view.height)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.where(front[..., None] < 0, 1, shaded[front]), origin="lower", interpolation="nearest")
    axes.set_axis_off()
    patches = [Patch(color=colour) for colour in colours]
    legend = axes.legend(
        patches, ["name"] * len(present), loc="upper left", bbox_to_anchor=(1, 1), fontsize=14
    )
    for text, label in zip(legend.get_texts(), present, strict=True):
        text.set(text=names[label], **PLAIN)
    save(figure, path, bbox_inches="tight")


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
