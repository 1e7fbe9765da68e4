"""Training an upsampler from Python."""

from collections.abc import Callable
from typing import Any

from gcnma.scan_lines.model import LineFiller
from gcnma.settings import UpsamplingSettings
from pointcore.files.atomic import PathLike
from pointcore.settings.recipes import read_recipe
from pointcore.settings.signatures import documents
from pointcore.tasks.registry import task_named, tasks
from pointcore.training import train as runner
from pointcore.training.run_folder import Progress


@runner.typed_by(UpsamplingSettings)
@documents(UpsamplingSettings)
def train(
    run_dir: PathLike,
    data: PathLike | None = None,
    task: str | None = None,
    recipe: PathLike | None = None,
    model: Any = None,
    report: Callable[[str], object] = print,
    **settings: Any,
) -> Progress:
    """Trains an upsampler into a run folder, or resumes the run that is there.

    With no settings, the network, loss and schedule are the paper's. For example:

        gcnma.train("runs/a", "my_scans", recipe="gcnma_finetune", epochs=2)
        gcnma.train("runs/b", "my_meshes", model=my_keras_model, learning_rate=1e-3)

    Args:
        run_dir: Receives `flags.cfg`, `best/`, `last/` and the figures.
        data: As for `data.load`.
        task: "upsampling", or "scan_lines" for a `LineFiller`.
        recipe: A packaged recipe's name, or a flagfile. The other arguments override it.
        model: Any Keras model from `(batch, N, 3)` to `(batch, ratio × N, 3)`, to train in place.
        report: Receives a line for each epoch.
        {settings}
    """
    given = settings | {"task": task, "data": data}
    own = [*tasks("upsample"), task_named(LineFiller.task)]
    return runner.train(own, run_dir, given, read_recipe(recipe), model, report)
