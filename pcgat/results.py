"""What every task of pcgat reports of a file, and of an export."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pointcore.files.jobs import FileReport

# An export passes its check if its probabilities are this near the library's.
SERVED_TOLERANCE = 0.01


@dataclass(frozen=True, kw_only=True)
class FileResult(FileReport):
    """What was predicted for one file.

    Attributes:
        shares: Each class's probability, or the share of the points in each part or class, largest first.
        assumed_up_axis: The model's own, if none was given and the answer depends on it.
        is_unknown: The object seems to be of none of the classes.
    """

    SHOWN_CLASSES: ClassVar[int] = 3

    shares: dict[str, float]
    assumed_up_axis: str | None = None
    is_unknown: bool = False

    @staticmethod
    def shares_of(counts: np.ndarray, names: Sequence[str]) -> dict[str, float]:
        return {names[n]: float(counts[n] / counts.sum()) for n in np.argsort(-counts) if counts[n]}

    def results(self) -> list[str]:
        shares = list(self.shares.items())[: None if self.output else self.SHOWN_CLASSES]
        listed = ", ".join(f"{name} {share:.1%}" for name, share in shares)
        line = f"{self.input}: " + (f"unknown (nearest: {listed})" if self.is_unknown else listed)
        line += f" (assuming --up_axis={self.assumed_up_axis})" if self.assumed_up_axis else ""
        return [line, f"Wrote {self.output.resolve()}"] if self.output else [line]


def mismatch(errors: np.ndarray) -> str | None:
    """Says how far an export's probabilities are from the library's, if that is too far."""
    return (
        None
        if errors.mean() < SERVED_TOLERANCE
        else f"its probabilities are {errors.mean():.2g} from the model's"
    )
