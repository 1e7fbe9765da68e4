"""Recognises a data set's layout from its files."""

from pathlib import Path

from pcgat.data import folders, hdf5, published
from pcgat.data.catalogue import Catalogue
from pointcore.files.atomic import PathLike
from pointcore.files.listing import HDF5_SUFFIXES, files_under
from pointcore.messages.errors import InputError


def open_catalogue(path: PathLike | None, with_parts: bool) -> Catalogue:
    """No path means generated shapes."""
    if not path:
        from pcgat.data import generated

        return generated.catalogue(with_parts)
    root = Path(path)
    if (root / published.SHAPENET_CATEGORIES).exists():
        return published.shapenet_text(root, with_parts)
    if any(root.glob(published.MODELNET_NAMES)):
        if with_parts:
            raise InputError(f"{root} is ModelNet, whose points have no parts.")
        return published.modelnet_resampled(root)
    if packed := files_under(root, HDF5_SUFFIXES):
        return hdf5.catalogue(packed, with_parts)
    if root.is_file():
        raise InputError(f"{root} is one file, and a data set is a folder.")
    return folders.catalogue(root, with_parts)
