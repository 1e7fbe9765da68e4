"""Progress bars, on standard error."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from tqdm import tqdm

LOG_SECONDS = 10

# Receives each share of some work as it is done.
Advance = Callable[[float], object]


def weighted(advance: Advance, weight: float) -> Advance:
    """Returns what takes shares of one part of a job, and gives `advance` those shares of the whole."""
    return lambda share: advance(weight * share)


def progress_bar(description: str, total: int, unit: str, shown: bool = True, **options: Any) -> tqdm:
    """Returns a bar that redraws seldom when it goes to a log and not to a terminal."""
    interval = 0.2 if sys.stderr.isatty() else LOG_SECONDS
    return tqdm(desc=description, total=total, unit=unit, disable=not shown, mininterval=interval, **options)


@contextmanager
def counting_points(description: str, total: int, shown: bool) -> Iterator[Advance]:
    """Yields an `Advance` for any thread. It raises once the block has ended, to stop leftover work.

    The bar appears with the first work, so that a refusal is the only line.
    """
    form, ended = "{l_bar}{bar}| {n:,.0f}/{total:,} points [{elapsed}<{remaining}]", threading.Event()
    bar = functools.cache(
        lambda: stack.enter_context(progress_bar(description, total, "point", shown, bar_format=form))
    )

    def advance(share: float) -> None:
        with tqdm.get_lock():
            if ended.is_set():
                raise CancelledError
            bar().update(min(share * total, total - bar().n))

    with ExitStack() as stack:
        try:
            yield advance
            advance(1)
        finally:
            ended.set()
