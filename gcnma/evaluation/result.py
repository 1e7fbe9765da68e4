"""What evaluating gives."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Evaluation:
    """A method's figures on a test folder, or on scans.

    Attributes:
        shapes: Each shape's or scan's figures, by name. Published tables show a test folder's × 1,000.
        seconds: The median time to upsample one.
    """

    shapes: dict[str, dict[str, float]]
    seconds: float

    @property
    def mean(self) -> dict[str, float]:
        """Of each figure, over those that have it."""
        shapes = self.shapes.values()
        names = dict.fromkeys(name for shape in shapes for name in shape)
        return {name: float(np.mean([shape[name] for shape in shapes if name in shape])) for name in names}
