"""HDF5 files that read nothing outside themselves, and whose writing survives a full disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from pointcore.messages.errors import InputError


def open_contained(source: Path | BinaryIO) -> h5py.File:
    """Opens a file to read, unless any part of it stands for another file."""
    file = h5py.File(source, "r")

    def outside(name: str, link: Any) -> str | None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        elsewhere = isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)
        return name if elsewhere or isinstance(link, h5py.ExternalLink) else None

    if name := file.visititems_links(outside):
        file.close()
        raise InputError(f"{name!r} is a link to another file, which is never followed. Copy the data in.")
    return file


class _Sink(io.FileIO):
    """Hides a failed write from the HDF5 library, which would crash on closing the file."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        rest = memoryview(content).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


class Writer:
    """Puts arrays into a new file. A failed write raises OSError."""

    CHUNK_BYTES = 1 << 14

    def __init__(self, file: h5py.File, sink: _Sink) -> None:
        self.file, self.sink = file, sink

    def put(self, name: str, array: Any) -> None:
        self.file[name] = array
        self.check()

    def append(self, name: str, rows: Any) -> None:
        if name not in self.file:
            row = rows.shape[1:]
            chunk = (max(self.CHUNK_BYTES // rows[0].nbytes, 1), *row)
            self.file.create_dataset(name, (0, *row), rows.dtype, maxshape=(None, *row), chunks=chunk)
        array = self.file[name]
        array.resize(len(array) + len(rows), axis=0)
        array[-len(rows) :] = rows
        self.check()

    def check(self) -> None:
        if self.sink.error:
            raise self.sink.error


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with _Sink(path, "w+") as sink:
        try:
            with h5py.File(sink, "w") as file:
                yield Writer(file, sink)
        finally:
            if sink.error:  # It is the cause of whatever else went wrong.
                raise sink.error
