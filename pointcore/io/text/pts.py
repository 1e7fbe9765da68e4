"""Writing Leica's PTS: a count, then rows of x, y, z, with an intensity and then a colour if there is one.

Those are the only rows that PDAL takes. `reader` reads them, and the wider ones of other programs.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pointcore.io import colours, renaming
from pointcore.io.cloud import PointCloud, Stream
from pointcore.io.lost import Lost
from pointcore.io.names import AXES, COLOUR, find, find_all
from pointcore.io.text.reader import NO_INTENSITY
from pointcore.io.text.writer import write_rows

LOWEST, HIGHEST = NO_INTENSITY, 2047
# PDAL counts an intensity from LOWEST, in 16 bits, and fails on any other.
HIGHEST_READ = LOWEST + 65535


def write(path: Path, stream: Stream) -> Lost:
    numbers = stream.like.numbers() if stream.count else {}  # Only rows show which columns there are.
    intensity, channels = find(numbers, "intensity"), find_all(numbers, COLOUR) or []
    white = (channels and colours.full_scale([numbers[name] for name in channels])) or 0
    names = dict(zip(channels, COLOUR, strict=True)) if white else {}
    channels = list(names)
    notes = colours.notes_on_8_bits({name: numbers[name] for name in channels}, white) if white else []
    if intensity:
        names[intensity] = "intensity"
        convert, changes = _intensity(numbers[intensity], bool(channels))
        notes += changes
    elif channels:
        notes.append(f"PTS needs an intensity before a colour, so that is written as {LOWEST}.")
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(f"{stream.count}\n")
        for table in map(PointCloud.columns, stream.chunks):
            columns = [table[axis] for axis in AXES]
            if names:
                columns.append(convert(table[intensity]) if intensity else np.full(len(columns[0]), LOWEST))
            write_rows(file, columns + [colours.to_8_bits(table[name], white) for name in channels], " ")
    lost = [name for name in stream.like.attributes if name not in names]
    return Lost(lost, renaming.renamed(names) + notes)


def _intensity(values: np.ndarray, coloured: bool) -> tuple[Callable[[np.ndarray], np.ndarray], list[str]]:
    """Returns what makes an intensity one that other programs read, and what to say of that."""
    known = values[np.isfinite(values)].astype(np.float64)
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    stretch = low < LOWEST or high > HIGHEST_READ
    notes = ["Intensities that are not finite are written as 0."] * (len(known) < len(values))
    if stretch:
        notes.append(f"Intensities from {low:g} to {high:g} are scaled to PTS's {LOWEST} to {HIGHEST}.")
    elif coloured and low == high == LOWEST:
        notes.append(f"An intensity that is {LOWEST} throughout reads back as none.")

    def convert(chunk: np.ndarray) -> np.ndarray:
        written = np.rint(np.interp(chunk, (low, high), (LOWEST, HIGHEST))) if stretch else chunk
        written = np.where(np.isfinite(chunk), written, 0)
        # Without a decimal point, CloudCompare takes a small intensity for the colour's red.
        return written.astype(np.float64) if coloured else written

    return convert, notes
