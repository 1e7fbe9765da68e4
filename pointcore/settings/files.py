"""The settings that every command over files shares."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pointcore.messages.errors import InputError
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
    workers: int | None = setting(
        None, "Processes to start on this machine, for a folder.", least=1, recorded=False
    )
    scheduler: str | None = setting(
        None, "A Dask scheduler's address, whose workers see the folders at the same paths.", recorded=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers and self.scheduler:
            raise InputError("Give `workers` or `scheduler`, not both.")


@dataclass(frozen=True, kw_only=True)
class ScanSettings(Settings, command=("upsample", "predict")):
    """For whole scans."""

    crs: str | None = setting(None, "The input's coordinate system, such as EPSG:4326, or local for lengths.")
    tiles: bool = setting(
        False, "A folder's files are tiles of one surface, so each reads its neighbours' edges."
    )
