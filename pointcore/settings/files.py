"""The settings that every command over files shares."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pointcore.settings.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class FileSettings(Settings, command=("upsample", "predict")):
    """Reading and writing."""

    columns: Sequence[str] | None = setting(
        None, "Names for the columns of a text file or array, such as id,y,x,z."
    )
    preview: str | os.PathLike[str] | None = setting(
        None, "A picture to draw of a single file, such as result.png.", recorded=False
    )
    overwrite: bool = setting(
        False, "Lets a folder's run replace clouds that it did not make with these settings.", recorded=False
    )


@dataclass(frozen=True, kw_only=True)
class CrsSettings(Settings, command=("upsample", "predict")):
    """A scan's units."""

    crs: str | None = setting(None, "The input's coordinate system, such as EPSG:4326, or local for lengths.")
