"""Training, predicting, scoring and exporting from Python. Each asks the model for its task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcgat.evaluation import Evaluation
from pcgat.pipeline import LibraryPipeline
from pcgat.poses import posed
from pcgat.results import FileResult
from pcgat.scenes.labelling import ScenePrediction
from pcgat.settings import ClassificationSettings
from pcgat.tasks.classification import ClassPrediction
from pcgat.tasks.segmentation import PartPrediction
from pcgat.voting import vote_over_poses
from pointcore.export import saved_model
from pointcore.files.atomic import PathLike
from pointcore.files.runner import run_files
from pointcore.messages.errors import InputError
from pointcore.models.loading import ModelLike, resolve
from pointcore.settings.recipes import read_recipe
from pointcore.settings.signatures import documents
from pointcore.tasks.registry import task_of, tasks
from pointcore.training import train as runner
from pointcore.training.run_folder import Progress


@runner.typed_by(ClassificationSettings)
@documents(ClassificationSettings)
def train(
    run_dir: PathLike,
    data: PathLike | None = None,
    task: str | None = None,
    recipe: PathLike | None = None,
    model: Any = None,
    report: Callable[[str], object] = print,
    **settings: Any,
) -> Progress:
    """Trains a model into a run folder, or resumes the run that is there.

    With no settings, the network and schedule are the paper's. For example:

        pcgat.train("runs/a", "my_shapes", recipe="pcgat_objects")
        pcgat.train("runs/b", "my_shapes", model=my_keras_model)

    Args:
        run_dir: Receives `flags.cfg`, `best/`, `last/` and the figures.
        data: As for `data.load`.
        task: "classification", "segmentation" or "scenes", whose settings are `settings.SceneSettings`.
            None is the recipe's or the model's, or else the first.
        recipe: A packaged recipe's name, or a flagfile. The other arguments override it.
        model: Any Keras model that `CustomClassifier` or `CustomPartSegmenter` takes, to train in place.
        report: Receives a line for each epoch.
        {settings}
    """
    given = settings | {"task": task, "data": data}
    return runner.train(tasks("predict"), run_dir, given, read_recipe(recipe), model, report)


def predict(
    model: ModelLike,
    cloud: Any,
    category: str | int | None = None,
    up_axis: str | None = None,
    *,
    crs: Any = None,
    progress: bool = False,
) -> ClassPrediction | PartPrediction | ScenePrediction:
    """Classifies a cloud of any size, gives each of its points a part, or labels each point of a scan.

    No-return rows do not reach the model, nor do an object's strays. For example:

        pcgat.predict("pcgat_objects", "chair.off").class_name
        pcgat.predict("pcgat_airborne", "tile.laz").codes

    Args:
        model: A `Classifier`, `PartSegmenter` or `SceneSegmenter`, any Keras model that does the job of one
            of the first two, a preset's name or folder, a run folder or a `.keras` file.
        cloud: An `(N, channels)` array, a `PointCloud`, or the path of a cloud or mesh.
        category: Name or number of the cloud's category, for a segmenter that knows several.
        up_axis: "y" or "z": what is up in the cloud. None is the model's own `up_axis`, or for a model
            with `any_pose`, whichever way it finds. A scan has z up.
        crs: A scan's coordinate system, such as "EPSG:2263", or "local" for metres. None is its file's.
        progress: Shows a progress bar for a scan.
    """
    network, task, settings = _prepare(model, category=category, up_axis=up_axis, crs=crs)
    return task.predict_cloud(network, *task.as_point_cloud(cloud, network), settings, progress)


def embed(model: ModelLike, cloud: Any, up_axis: str | None = None) -> np.ndarray:
    """Returns a shape's feature vector, at unit length. Those of alike shapes have a product near 1.

    It is the maximum of the backbone's features over the sampled points, `(width,)` float32. For example:

        pcgat.embed("pcgat_objects", "a.ply") @ pcgat.embed("pcgat_objects", "b.ply")

    Args:
        model, cloud, up_axis: As for `predict`. The model must be a `Classifier` or `PartSegmenter`.
    """
    network, task, _ = _prepare(model)
    if not hasattr(network, "backbone"):
        raise InputError(f"A {type(network).__name__} has no backbone to take features from.")
    network.check_built()
    pipeline, (points, source) = LibraryPipeline(network, up_axis), task.as_point_cloud(cloud, network)
    rows = pipeline.sample(pipeline.sampling.table(points, source), source)[2]
    if getattr(network, "any_pose", False):
        rows = posed(rows, vote_over_poses(pipeline, rows).up, network.up_axis, network.attributes)
    padded, count = pipeline.padded(rows[None, : network.num_points])
    features = network.backbone(padded, lengths=np.array([count], np.int32))[0, :count]
    pooled = np.max(features, axis=0).astype(np.float32)
    return pooled / np.linalg.norm(pooled)


def predict_files(
    model: ModelLike,
    input: PathLike,
    output: PathLike | None = None,
    category: str | int | None = None,
    up_axis: str | None = None,
    preview: PathLike | None = None,
    report: Callable[[FileResult | InputError], object] = lambda _: None,
    *,
    columns: Sequence[str] | None = None,
    overwrite: bool = False,
    tiles: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    crs: Any = None,
) -> list[FileResult | InputError]:
    """Returns a result for a file, or a result or an error for each cloud and mesh under a folder.

    Args:
        output: For a classifier, a JSON file of the probabilities. For a segmenter, the labelled cloud,
            or a folder of them; by default a new `NAME_parts` or `NAME_labelled` in the current folder.
        preview: A picture to draw of a single file.
        report: Receives each result or error as soon as it is ready.
        columns: As for `io.read`.
        overwrite: Lets a folder's run replace files that it did not make with these settings.
        tiles: A folder's scans are tiles of one surface, so each reads its neighbours' edges.
        workers, scheduler: Runs a folder in so many new processes, or on the Dask cluster at that address.
        model, category, up_axis, crs: As for `predict`.
    """
    network, _, settings = _prepare(
        model,
        category=category,
        up_axis=up_axis,
        preview=preview,
        columns=columns,
        overwrite=overwrite,
        tiles=tiles or None,
        workers=workers,
        scheduler=scheduler,
        crs=crs,
    )
    return [outcome for _, outcome in run_files(network, input, output, settings, report=report)]


def evaluate(
    data: PathLike | None,
    model: ModelLike,
    split: str | None = None,
    up_axis: str | None = None,
    progress: bool = False,
) -> Evaluation:
    """Predicts each shape once, without voting. A segmenter is scored on all of a shape's points.

    Args:
        data: As for `data.load`. Its classes and parts are matched to the model's by name. For a
            `SceneSegmenter`, a labelled scan or a folder of them, matched by code.
        model: As for `predict`.
        split: None is "test" if the data has one, and "validation" if not. A scan is all "test".
        up_axis: Of the data. None is the layout's, or else the model's.
    """
    network, task, _ = _prepare(model)
    return task.score(
        network, data, _given(task.evaluation_settings, task, split=split, up_axis=up_axis), progress
    )


def export(model: ModelLike, path: PathLike) -> None:
    """Writes a SavedModel that takes raw float32 `points` `(B, N, channels)`.

    A classifier gives `probabilities` and `class_name`. A segmenter also takes an int32 `category` `(B,)`,
    and gives `parts` and `probabilities` for every point. A `SceneSegmenter` takes float64 metres, and gives
    `classification` and `probabilities` for every point.

    Args:
        model: As for `predict`.
        path: A folder that is new or empty, or holds a SavedModel to replace.
    """
    saved_model.save(resolve(model, tasks("predict")), path)


def _prepare(model: ModelLike, **values: Any) -> tuple[Any, Any, Any]:
    """Returns the model, its task, and the task's settings from the values that were given."""
    network = resolve(model, tasks("predict"))
    task = task_of(network)
    return network, task, _given(task.file_settings, task, **values)


def _given(group: Any, task: Any, **values: Any) -> Any:
    given = {name: value for name, value in values.items() if value is not None}
    return group.exactly(given, f"a model for {task.name}")
