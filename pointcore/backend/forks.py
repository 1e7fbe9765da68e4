"""TensorFlow's threads do not survive `fork`, so a call in the child would wait for them for ever."""

import os
import threading

from pointcore.backend.private import runtime_started
from pointcore.messages.errors import InputError

_THREADS_LOST = threading.Event()


def check_not_forked() -> None:
    if _THREADS_LOST.is_set():
        raise InputError(
            "TensorFlow cannot run in a process that was forked after it had started. "
            'Start the workers with multiprocessing.get_context("spawn").'
        )


if hasattr(os, "register_at_fork"):  # Windows has no `fork`.
    os.register_at_fork(after_in_child=lambda: _THREADS_LOST.set() if runtime_started() else None)
