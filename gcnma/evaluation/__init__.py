"""Scoring an upsampler, on a benchmark's shapes or on one's own scans."""

from pathlib import Path

from gcnma.data.benchmark import is_test_folder
from gcnma.evaluation.result import Evaluation
from gcnma.evaluation.scans import evaluate_scans
from gcnma.evaluation.shapes import evaluate_method
from gcnma.settings import LINE_PRESET
from gcnma.upsampling.clouds import upsample
from gcnma.upsampling.options import ModelLike, resolve_model
from pointcore.files.atomic import PathLike
from pointcore.settings.fields import refuse

__all__ = ["Evaluation", "evaluate"]


def evaluate(
    data: PathLike,
    model: ModelLike = None,
    inputs: str | None = None,
    ratio: int | None = None,
    progress: bool = False,
    *,
    line_model: str = LINE_PRESET,
) -> Evaluation:
    """Scores a model on a test folder against its meshes, or on scans by thinning and restoring them.

    For example, `gcnma.evaluate("my_scans", "runs/a").mean["chamfer_ratio"]`.

    Args:
        data: A scan, a folder of them, or a test folder in PU-GCN's layout.
        model, ratio, progress, line_model: As for `upsample`. Scans are always restored by 4.
        inputs: Name of a test folder's inputs. None is the largest `input_N`.
    """
    model = resolve_model(model)
    if not is_test_folder(Path(data)):
        refuse(["inputs"] * bool(inputs) + ["ratio"] * bool(ratio), "scans, which are thinned to a quarter")
        return evaluate_scans(Path(data), model, line_model, progress)
    ratio = model.ratio if ratio is None else ratio
    return evaluate_method(
        data, lambda points: upsample(points, ratio, model, line_model=line_model), inputs, ratio, progress
    )
