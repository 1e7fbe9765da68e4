"""Upsampling a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gcnma.upsampling.clouds import ModelLike, descendants, resolve_model, resolve_ratio, surface_rows
from pointcore import atomic, io, plots
from pointcore.atomic import PathLike
from pointcore.clouds import finite_rows

SAMPLE = Path(__file__).parents[1] / "samples" / "chair.xyz"


@dataclass(frozen=True)
class UpsampleReport:
    """Counts of the input's rows that were kept and dropped, and of the points added."""

    measured: int
    invalid: int
    added: int


def upsample_file(
    input: PathLike,
    output: PathLike,
    ratio: int | None = None,
    model: ModelLike = None,
    preview: PathLike | None = None,
    progress: bool = False,
) -> UpsampleReport:
    """Writes a file's finite points unchanged, then `ratio − 1` new ones for each distinct point.

    A new point carries the attributes of the measured point that it came from.

    Args:
        input, output: XYZ or PLY files. The input is never overwritten.
        ratio, model, progress: As for `upsample`.
        preview: Where to draw the cloud before and after, such as "dense.png".
    """
    io.check_writable(output)
    if preview:
        plots.check_writable(preview)
    atomic.check_outputs([output], [input])
    cloud = io.read(input)
    measured, parents = finite_rows(cloud.points), surface_rows(cloud.points, str(input))
    model = resolve_model(model)
    new = descendants(model, cloud.points[parents], resolve_ratio(ratio, model), True, progress)

    dense = cloud.take(np.concatenate([measured, np.repeat(parents, new.shape[1])]))
    dense.points[len(measured) :] = new.reshape(-1, 3)
    io.write(output, dense)
    if preview:
        plots.before_and_after(preview, dense.points[: len(measured)], dense.points)
    return UpsampleReport(len(measured), len(cloud) - len(measured), len(dense) - len(measured))
