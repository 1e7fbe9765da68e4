"""Upsampling every cloud under a folder, with one model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gcnma.upsampling.files import UpsampleReport, upsample_file
from gcnma.upsampling.options import ModelLike, resolve_model
from pointcore import atomic
from pointcore.atomic import PathLike
from pointcore.errors import InputError
from pointcore.io.folders import mirrored, shape_files

# This many files pay for compiling the model, however small each is.
WORTH_COMPILING = 20


def upsample_folder(
    input: PathLike, output: PathLike, model: ModelLike = None, **options: Any
) -> Iterator[tuple[Path, UpsampleReport | InputError]]:
    """Yields each output's path, with its report or with why its input was refused.

    Args:
        output: A folder, which gets the input's tree. A format that cannot be written gains ".ply".
        model, options: As for `upsample_file`.
    """
    root, folder = Path(input), Path(output)
    inside = folder.resolve() != root.resolve() and folder.resolve().is_relative_to(root.resolve())
    files = [
        path for path in shape_files(root) if not (inside and path.resolve().is_relative_to(folder.resolve()))
    ]
    targets = mirrored(files, root, folder)
    atomic.check_outputs(targets.values(), files)
    model = resolve_model(model)
    options = {"jit_compile": True} | options if len(files) > WORTH_COMPILING else options
    for source, target in targets.items():
        try:
            yield target, upsample_file(source, target, model=model, **options)
        except InputError as error:
            yield target, error
