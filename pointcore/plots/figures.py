"""What every picture shares."""

from typing import Any

import numpy as np

from pointcore.files import atomic
from pointcore.files.atomic import PathLike

DPI = 100
# Names are the user's text, so a dollar sign in one is not mathematics.
PLAIN = {"parse_math": False}


def label_colours(labels: np.ndarray) -> np.ndarray:
    from matplotlib import colormaps

    paired = np.array(colormaps["tab20"].colors)  # type: ignore[attr-defined]
    return np.vstack([paired[::2], paired[1::2]])[labels % len(paired)]


def new_figure(width: int, height: int) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width / DPI, height / DPI), dpi=DPI)


def save(figure: Any, path: PathLike, **options: Any) -> None:
    with atomic.replacing(path) as draft:
        figure.savefig(draft, **options)
