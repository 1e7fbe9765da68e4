"""Runs a folder's files on the workers of Dask's distributed scheduler."""

import functools
import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pointcore.files.jobs import FileJob
from pointcore.messages.errors import InputError
from pointcore.models import presets
from pointcore.models.base import PresetModel
from pointcore.settings.files import FileSettings
from pointcore.tasks.registry import load_tasks, task_of

CONNECT_SECONDS = 20


class Order(NamedTuple):
    """All that a worker needs to make a task's job.

    Attributes:
        preset: The contents of a preset's files, by name.
        files: How many the whole run has.
    """

    preset: tuple[tuple[str, bytes], ...]
    settings: FileSettings
    files: int


def on_cluster(
    model: PresetModel, settings: FileSettings, files: int, calls: Mapping[Path, Callable[[FileJob], Any]]
) -> Iterator[tuple[Path, Any]]:
    """Yields each file with what its call returns, as soon as a worker has done it.

    The scheduler gives a dead worker's file to another. One that kills several gets an `InputError`.
    """
    with _client(settings) as client:
        from distributed import KilledWorker, as_completed

        # As a task's result, it is sent to each worker once, and is made again if they all die.
        order = client.submit(Order, _packed(model), settings, files, pure=False)
        futures = {client.submit(_run, order, call, pure=False): path for path, call in calls.items()}
        for future in as_completed(futures, loop=client.loop):
            path = futures.pop(future)
            if future.cancelled():
                raise InputError("The scheduler has gone. Run the same command again to resume.")
            try:
                yield path, future.result()
            except KilledWorker:
                yield (
                    path,
                    InputError(
                        f"{path} was not done: each worker that took it died. It may need more memory."
                    ),
                )


@contextmanager
def _client(settings: FileSettings) -> Iterator[Any]:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("`workers` and `scheduler` need Dask: pip install 'gcnma-pcgat[cluster]'.") from None
    with ExitStack() as stack:
        address = settings.scheduler or stack.enter_context(
            LocalCluster(
                n_workers=settings.workers,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,  # Dask would pause a worker for memory that it cannot free.
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        yield stack.enter_context(client)


def _packed(model: PresetModel) -> tuple[tuple[str, bytes], ...]:
    with tempfile.TemporaryDirectory() as name:
        model.save_to_preset(folder := Path(name, "preset"))
        return tuple((file, (folder / file).read_bytes()) for file in (presets.CONFIG, presets.WEIGHTS))


def _run(order: Order, call: Callable[[FileJob], Any]) -> Any:
    return call(_job(order))


@functools.lru_cache(1)
def _job(order: Order) -> FileJob:
    """A worker loads the model, and so compiles it, once."""
    load_tasks()
    with tempfile.TemporaryDirectory() as name:
        for file, content in order.preset:
            Path(name, file).write_bytes(content)
        model = PresetModel.from_preset(name)
    return task_of(model).file_job(model, order.settings, order.files, False)
