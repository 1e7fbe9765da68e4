"""Colours as viewers take them: 8 bits a channel."""

from collections.abc import Sequence

import numpy as np

from pointcore.io.names import COLOUR

CHANNELS = (*COLOUR, "alpha")


def full_scale(channels: Sequence[np.ndarray]) -> int | None:
    """Returns the value of white, or None if these are no colours. A type does not tell: many LAS files
    keep 0 to 255 in their 16 bits."""
    if not all(((values >= 0) & (values <= 65535)).all() for values in channels):
        return None
    top = max(values.max(initial=0) for values in channels)
    if top <= 1 and all(values.dtype.kind == "f" for values in channels):
        return 1
    return 255 if top <= 255 else 65535


def to_8_bits(values: np.ndarray, scale: int) -> np.ndarray:
    """The high byte of 16 bits is right whether they were made by multiplying by 256 or by 257."""
    if values.dtype == np.uint8 and scale == 255:
        return values
    exact = values.astype(np.float64)
    return (exact // 256 if scale == 65535 else np.rint(exact * (255 / scale))).clip(0, 255).astype(np.uint8)


def colour_attributes(table: np.ndarray) -> dict[str, np.ndarray]:
    """Takes `(N, 3 or 4)` colours on any scale. Values that are no colours stay as they are."""
    attributes: dict[str, np.ndarray] = {}
    for names, part in ((COLOUR, table.T[:3]), (CHANNELS[3:], table.T[3:4])):
        scale = full_scale([part])
        attributes |= dict(zip(names, to_8_bits(part, scale) if scale else part, strict=False))
    return attributes
