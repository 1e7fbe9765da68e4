"""Pictures of clouds."""

from pathlib import Path

import numpy as np

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PIXELS = 900
AZIMUTH, ELEVATION = np.radians(-55), np.radians(25)


def check_writable(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: a picture's extension must be one of {', '.join(SUFFIXES)}.")
    atomic.check_writable(path)


def before_and_after(path: PathLike, before: np.ndarray, after: np.ndarray) -> None:
    """Draws two clouds side by side, with the same view and dot size, z up and coloured by depth."""
    from matplotlib.figure import Figure

    origin = before.mean(axis=0)
    views = [(cloud - origin) @ _camera().T for cloud in (before, after)]
    low, high = np.quantile(views[0], [0.001, 0.999], axis=0)  # Stray points do not set the frame.
    margin = 0.04 * ((high - low).max() or 1)
    low, high = low - margin, high + margin
    dot = int(np.clip(0.4 * PIXELS / np.sqrt(len(after)), 1, 4))
    images = [_render(view, low, high, dot) for view in views]

    height, width = images[0].shape
    figure = Figure(figsize=(2 * max(width, 300) / 100, (height + 50) / 100), dpi=100)
    for column, (title, cloud, image) in enumerate(
        zip(("Before", "After"), (before, after), images, strict=True)
    ):
        axes = figure.add_axes((column / 2, 0, 0.5, height / (height + 50)))
        axes.imshow(image, cmap="viridis_r", vmin=-0.15, vmax=1, origin="lower", interpolation="nearest")
        axes.set_title(f"{title}: {len(cloud):,} points", fontsize=15)
        axes.set_axis_off()
    with atomic.replacing(path) as draft:
        figure.savefig(draft)


def _camera() -> np.ndarray:
    """Returns the rows right, up, and towards the viewer."""
    towards = np.array([np.cos(AZIMUTH), np.sin(AZIMUTH), np.tan(ELEVATION)]) * np.cos(ELEVATION)
    right = np.array([-np.sin(AZIMUTH), np.cos(AZIMUTH), 0])
    return np.array([right, np.cross(towards, right), towards])


def _render(view: np.ndarray, low: np.ndarray, high: np.ndarray, dot: int) -> np.ndarray:
    """Returns the nearness of the front point at each pixel. A depth buffer costs far less than a scatter."""
    pixel = (high - low)[:2].max() / PIXELS
    width, height = np.ceil((high - low)[:2] / pixel).astype(int)
    view = view[((view >= low) & (view < high))[:, :2].all(axis=1)]
    column, row = ((view - low)[:, :2] / pixel).astype(int).T
    nearness = (view[:, 2] - low[2]) / (high[2] - low[2])
    image = np.full((height + dot, width + dot), np.nan)
    for down, across in np.ndindex(dot, dot):
        np.fmax.at(image, (row + down, column + across), nearness)
    return image
