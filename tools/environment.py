"""TensorFlow's settings for a command. They must be set before it is imported."""

import contextlib
import hashlib
import os
import platform
import re
from importlib import metadata
from pathlib import Path

from pointcore.files.user_cache import cache_folder

CACHE_FLAG = "--tf_xla_persistent_cache_directory"


def quieten_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It announces itself whatever the level.


def reuse_memory() -> None:
    """Has TensorFlow keep what it frees. A training step would otherwise fault its pages in anew."""
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", str(2**24))  # The default would stop at 64 GB.


def keep_compiled_programs() -> None:
    """Has XLA store what it compiles, in a folder for this processor, TensorFlow and set of options."""
    flags = os.environ.get("TF_XLA_FLAGS", "")
    with contextlib.suppress(OSError, RuntimeError, metadata.PackageNotFoundError):  # It only saves time.
        identity = (_processor(), metadata.version("tensorflow"), os.environ.get("XLA_FLAGS"), flags)
        folder = cache_folder() / "xla" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if CACHE_FLAG not in flags and os.access(folder, os.W_OK):
            os.environ["TF_XLA_FLAGS"] = f'{flags} {CACHE_FLAG}="{folder.as_posix()}"'


def _processor() -> list[str]:
    """A home folder may be shared by machines with different instructions."""
    listing = Path("/proc/cpuinfo")
    text = listing.read_text(encoding="utf-8") if listing.exists() else ""
    return [platform.machine(), platform.processor(), *re.findall(r"(?m)^(?:flags|Features).*", text)[:1]]
