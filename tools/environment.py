"""TensorFlow's settings for a command. They must be set before it is imported."""

import os


def quieten_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It announces itself whatever the level.


def reuse_memory() -> None:
    """Has TensorFlow keep what it frees. A training step would otherwise fault its pages in anew."""
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**24))  # The default would stop at 64 GB.
