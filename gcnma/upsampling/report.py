"""What came of upsampling a file."""

from dataclasses import dataclass
from pathlib import Path

from pointcore.files.jobs import FileReport


@dataclass(frozen=True, kw_only=True)
class UpsampleReport(FileReport):
    """What went into an upsampled file.

    Attributes:
        measured: Rows of the input that the output holds unchanged.
        invalid: Rows dropped, as not finite or as marks for no return.
        added: New points.
        strays: Distinct points on no surface, which got no new ones around them.
        noise: Rows that the file marks as withheld or noise. They are kept, and are no part of the surface.
        sampled: Points that stood for a mesh, or 0.
    """

    measured: int
    invalid: int
    added: int
    strays: int
    noise: int
    sampled: int

    def results(self) -> list[str]:
        remarks = {
            f"Sampled {self.sampled:,} points on the mesh": self.sampled,
            f"Dropped {self.invalid:,} invalid rows: not finite, or (0, 0, 0) for no return": self.invalid,
            f"Added nothing around {self.noise:,} points that are withheld or classed as noise": self.noise,
            f"Added nothing around {self.strays:,} stray points": self.strays,
        }
        counts = f"{self.measured + self.added:,} points ({self.measured:,} measured, {self.added:,} new)"
        return [*filter(remarks.get, remarks), f"Wrote {counts} to {Path(self.output or '').resolve()}"]
