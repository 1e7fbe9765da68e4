"""Training patches: from the PU1K and PU-GAN files, meshes, dense scans or generated shapes."""

from typing import Any

import tensorflow as tf

from gcnma.data.patches import open_patches
from gcnma.settings import PatchSettings
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import one_of
from pointcore.settings.signatures import documents

__all__ = ["PatchSettings", "load"]


@documents(PatchSettings)
def load(
    path: PathLike | None = None,
    split: str = "train",
    *,
    batch_size: int = 64,
    seed: int = 0,
    cache_dir: PathLike | None = None,
    **settings: Any,
) -> tf.data.Dataset:
    """Returns batches of `(sparse, dense)` patches, ready for `fit`.

    Args:
        path: An HDF5 file in the PU1K or PU-GAN layout, a folder that holds one, a folder of meshes or
            dense scans, or None for generated shapes.
        split: "train" is shuffled and augmented anew on each pass. "validation" never changes.
        batch_size: Patches in a batch.
        seed: Of the order and augmentation.
        cache_dir: Where patches cut from shapes are kept. By default, the user's cache folder.
        {settings}
    """
    one_of("split", split, ("train", "validation", "val"))
    patches = open_patches(path, PatchSettings.exactly(settings, "patches"), cache_dir)
    return (
        patches.training.shuffled(batch_size, seed)
        if split == "train"
        else patches.validation.in_order(batch_size)
    )
