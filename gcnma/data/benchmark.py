"""The files of a test folder in PU-GCN's layout."""

from collections.abc import Iterable
from pathlib import Path

from pointcore import io
from pointcore.io.mesh import MESH_SUFFIXES
from pointcore.messages.errors import InputError


def is_test_folder(root: Path) -> bool:
    """Says whether it is meant as one, though it may lack a part."""
    return any(
        any(root.glob(pattern)) for pattern in ("original_meshes", "test/original_meshes", "input_[0-9]*/*/")
    )


def find_cases(root: Path, inputs: str | None, ratio: int) -> list[tuple[Path, Path, Path]]:
    """Returns each shape's input, truth and mesh, so that a missing file is found before any work."""
    root = root / "test" if (root / "test" / "original_meshes").is_dir() else root
    folders = [path for path in root.glob("input_*/*") if path.is_dir() and not path.name.startswith("gt_")]
    folders = [path for path in folders if path.parent.name.removeprefix("input_").isdigit()]
    if not folders:
        raise InputError(f"{root} is not a test folder: it has nothing like input_2048/input_2048.")
    named = [path for path in folders if path.name == (inputs or path.parent.name)]
    if not named:
        raise InputError(
            f"{root} has no inputs {inputs!r}, only {', '.join(sorted(p.name for p in folders))}."
        )
    folder = max(named, key=_input_size)
    truths, meshes = folder.parent / f"gt_{ratio * _input_size(folder)}", root / "original_meshes"
    files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in io.READERS)
    if not files:
        raise InputError(f"{folder} holds no clouds.")
    return [
        (path, _same_stem(path, truths, io.READERS), _same_stem(path, meshes, MESH_SUFFIXES))
        for path in files
    ]


def _input_size(folder: Path) -> int:
    return int(folder.parent.name.removeprefix("input_"))


def _same_stem(file: Path, folder: Path, suffixes: Iterable[str]) -> Path:
    for suffix in suffixes:
        if (found := folder / f"{file.stem}{suffix}").is_file():
            return found
    raise InputError(f"{folder} has no file for {file.name}.")
