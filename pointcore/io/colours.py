"""The depth of colours. Viewers take 8 bits a channel, and LAS 16."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pointcore.io.names import COLOUR, subject

CHANNELS = (*COLOUR, "alpha")


def white_of(brightest: Any, xp: Any = np) -> Any:
    """Returns the least of 1, 255 and 65,535 that holds a colour. `xp` may be a graph's operations."""
    return xp.where(brightest > 255, 65535, xp.where(brightest > 1, 255, 1))


def full_scale(channels: Sequence[np.ndarray]) -> int | None:
    """Returns the value of white, or None if these are no colours. A type does not tell: many LAS files
    keep 0 to 255 in their 16 bits."""
    if not all(((values >= 0) & (values <= 65535)).all() for values in channels):
        return None
    top = max(float(values.max(initial=0)) for values in channels)
    return max(int(white_of(top)), 1 if all(values.dtype.kind == "f" for values in channels) else 255)


def to_8_bits(values: np.ndarray, scale: int) -> np.ndarray:
    """The high byte of 16 bits is right whether they were made by multiplying by 256 or by 257."""
    if values.dtype == np.uint8 and scale == 255:
        return values
    exact = values.astype(np.float64)
    return (exact // 256 if scale == 65535 else np.rint(exact * (255 / scale))).clip(0, 255).astype(np.uint8)


def notes_on_8_bits(channels: dict[str, np.ndarray], scale: int) -> list[str]:
    """Says what `to_8_bits` does to these channels, if anything."""
    if scale == 255 and all(each.dtype == np.uint8 for each in channels.values()):
        return []
    steps = {1: [1 / 255], 255: [1.0], 65535: [256.0, 257.0]}[scale]
    pairs = [(to_8_bits(each, scale), each) for each in channels.values()]
    exact = any(all(np.allclose(new * step, old, 0, 1e-6) for new, old in pairs) for step in steps)
    scaled = "" if scale == 255 else f", scaled from 0-{scale} to 0-255"
    loss = "loses nothing" if exact else "loses precision"
    return [f"{subject(channels)} written in 8 bits{scaled}, which {loss}."]


def factor_to_16_bits(channels: Sequence[np.ndarray]) -> int:
    """Returns what makes white 65,535. A colour that has 16 bits already keeps its values, however dark."""
    if any(values.dtype == np.uint16 for values in channels):
        return 1
    return 65535 // (full_scale(channels) or 65535)


def colour_attributes(table: np.ndarray) -> dict[str, np.ndarray]:
    """Takes `(N, 3 or 4)` colours on any scale. Values that are no colours stay as they are."""
    attributes: dict[str, np.ndarray] = {}
    for names, part in ((COLOUR, table.T[:3]), (CHANNELS[3:], table.T[3:4])):
        scale = full_scale([part])
        attributes |= dict(zip(names, to_8_bits(part, scale) if scale else part, strict=False))
    return attributes
