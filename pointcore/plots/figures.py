"""What every picture shares."""

from pathlib import Path
from typing import Any

import numpy as np

from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
DPI = 100
# Names are the user's text, so a dollar sign in one is not mathematics.
PLAIN = {"parse_math": False}


def check_picture(path: PathLike) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: a picture's extension must be one of {', '.join(SUFFIXES)}.")
    atomic.check_writable(path)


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
