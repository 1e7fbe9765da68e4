"""The benchmark figures of PU-GCN's evaluation script, on a test folder in its layout."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gcnma.data.benchmark import find_cases
from gcnma.evaluation.result import Evaluation
from pointcore import io
from pointcore.files.atomic import PathLike
from pointcore.geometry.clouds import normalised, unit_sphere
from pointcore.io.mesh import as_mesh
from pointcore.messages.errors import InputError
from pointcore.messages.progress import progress_bar
from pointcore.ops.distances import match


def evaluate_method(
    data: PathLike, method: Callable[[np.ndarray], np.ndarray], inputs: str | None, ratio: int, progress: bool
) -> Evaluation:
    cases = find_cases(Path(data), inputs, ratio)
    shapes, seconds = {}, []
    with progress_bar("Evaluating", len(cases), "shape", progress) as bar:
        for sparse_file, truth_file, mesh_file in cases:
            sparse, truth = io.read(sparse_file).points, io.read(truth_file).points
            mesh = as_mesh(io.read(mesh_file), mesh_file)
            if not len(truth) or not np.isfinite(truth).all():
                raise InputError(f"{truth_file} is empty or has points that are not finite.")
            start = time.perf_counter()
            dense = method(sparse)
            seconds.append(time.perf_counter() - start)
            shapes[sparse_file.stem] = score(dense, truth, mesh)
            bar.update()
    return Evaluation(shapes, float(np.median(seconds)))


def score(predicted: np.ndarray, truth: np.ndarray, mesh: Any) -> dict[str, float]:
    """Returns the four figures for one cloud."""
    from igl import point_mesh_squared_distance

    centre, radius = unit_sphere(truth)
    own, shared = (
        [way.distances().numpy() for way in match(cloud[None], normalised(truth)[None])]
        for cloud in (normalised(predicted), (predicted - centre) / radius)
    )
    off_surface = np.sqrt(point_mesh_squared_distance(predicted, mesh.vertices, mesh.faces)[0])
    return {
        "cd": float(sum(squares.mean() for squares in own)),
        "hd": float(sum(squares.max() for squares in own)),
        "p2f": float(off_surface.mean()),
        "cd_shared": float(sum(squares.mean() for squares in shared)),
    }
