"""Rows of fixed size, which PLY, PCD and NPY all store after their headers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pointcore.messages.errors import InputError


def check_length(claimed: int, held: int) -> None:
    if claimed > held:
        raise InputError(
            f"it is cut short, or its header is wrong: that claims {claimed:,} rows, "
            f"and the file has room for {max(held, 0):,}. Copy or export it again."
        )


def pack(columns: Mapping[str, np.ndarray], dtype: np.dtype[Any]) -> bytes:
    """Returns the columns, in order, as the bytes of rows of that type."""
    return np.rec.fromarrays(list(columns.values()), dtype=dtype).tobytes()
