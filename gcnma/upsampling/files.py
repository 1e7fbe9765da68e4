"""Upsampling a file, or every cloud under a folder."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from gcnma.settings import LINE_PRESET, DensifySettings
from gcnma.upsampling.options import ModelLike, resolve_model
from gcnma.upsampling.report import UpsampleReport
from pointcore.files.atomic import PathLike
from pointcore.files.runner import run_files
from pointcore.messages.errors import InputError
from pointcore.settings.signatures import documents

SAMPLE = Path(__file__).parents[1] / "samples" / "chair.xyz"


@documents(DensifySettings)
def upsample_file(
    input: PathLike,
    output: PathLike,
    ratio: float | None = None,
    model: ModelLike = None,
    preview: PathLike | None = None,
    progress: bool = False,
    *,
    points: int | None = None,
    spacing: float | None = None,
    density: float | None = None,
    resample: bool = False,
    normals: bool = False,
    sensor: Sequence[float] | None = None,
    scan_lines: bool = True,
    line_model: str = LINE_PRESET,
    classes: Collection[int] | None = None,
    max_distance: float | None = None,
    columns: Sequence[str] | None = None,
    crs: Any = None,
    jit_compile: bool | None = None,
) -> UpsampleReport:
    """Writes a file's valid points unchanged, then `ratio − 1` new ones for each, or as a spacing needs.

    For example, `gcnma.upsample_file("scan.laz", "dense.laz", density=8, classes=[2], normals=True)`.

    Args:
        input: A file of `io`. A mesh is sampled on its surface.
        output: It may replace an earlier cloud, but never the input or a file of another kind.
        model, progress: As for `upsample`.
        jit_compile: Compiling takes seconds, and pays over many files. None compiles for a large one alone.
        {settings}
    """
    settings = DensifySettings.pick(locals())
    if Path(input).is_dir():
        raise InputError(f"Cannot read {input}: it is a folder, which `upsample_folder` takes.")
    return run_files(resolve_model(model), input, output, settings, progress)[0][1]


@documents(DensifySettings)
def upsample_folder(
    input: PathLike,
    output: PathLike,
    model: ModelLike = None,
    progress: bool = False,
    report: Callable[[UpsampleReport | InputError], object] = lambda _: None,
    **settings: Any,
) -> list[tuple[Path, UpsampleReport | InputError]]:
    """Upsamples each cloud under a folder, and returns each output with its report or its input's error.

    Args:
        output: A folder, which gets the input's tree. A format that cannot be written gains ".ply". What an
            earlier run made there with these settings is skipped.
        model, progress: As for `upsample`.
        report: Receives each report or error as soon as it is ready.
        {settings}
    """
    checked = DensifySettings.exactly(settings, "upsampling")
    return run_files(resolve_model(model), input, output, checked, progress, report)
