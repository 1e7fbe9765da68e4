"""The signals that ask a process to stop. Importing this does not import TensorFlow."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def stop_signals() -> list[int]:
    """Returns SIGTERM, and a closed terminal's SIGHUP unless that is ignored, as under `nohup`."""
    hears_hangup = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGHUP] if hears_hangup else [signal.SIGTERM]


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Turns the first signal to stop into an event. A second Ctrl-C or SIGTERM acts at once."""
    interrupted = threading.Event()
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, *stop_signals()] if on_main_thread else ()

    def defer(number: int, _: Any) -> None:
        # A closing terminal sends SIGHUP twice: once itself, and once through the shell.
        if interrupted.is_set() and number in (signal.SIGINT, signal.SIGTERM):
            raise KeyboardInterrupt
        interrupted.set()

    previous = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
