"""Progress bars, on standard error."""

import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

LOG_SECONDS = 10


def weighted(advance: Callable[[float], object], weight: float) -> Callable[[float], object]:
    """Returns what takes shares of one part of a job, and gives `advance` those shares of the whole."""
    return lambda share: advance(weight * share)


def progress_bar(description: str, total: int, unit: str, shown: bool = True, **options: Any) -> tqdm:
    """Returns a bar that redraws seldom when it goes to a log and not to a terminal."""
    interval = 0.2 if sys.stderr.isatty() else LOG_SECONDS
    return tqdm(desc=description, total=total, unit=unit, disable=not shown, mininterval=interval, **options)
