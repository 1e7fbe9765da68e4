"""Other libraries' Chamfer and Hausdorff distances. Those that are not installed are left out."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import tensorflow as tf
import torch

from benchmarks.calls import as_graph, with_gradient
from benchmarks.peers.torch_dgcnn import DEVICE


def rivals(a: tf.Tensor, b: tf.Tensor, hausdorff: bool) -> dict[str, Callable[[], Any]]:
    """Chamfer's calls include its gradient."""
    first, second = (torch.tensor(cloud.numpy(), device=DEVICE) for cloud in (a, b))

    def in_torch(nearest: Callable[..., list[torch.Tensor]]) -> Any:
        moved = first.detach().requires_grad_(not hausdorff)
        squares = nearest(moved, second)
        if hausdorff:
            return torch.cat(squares, 1).amax(1).sqrt().cpu()
        return torch.autograd.grad(sum(each.mean() for each in squares), moved)[0].cpu()

    calls = {}
    if find_spec("pytorch3d"):
        calls["PyTorch3D"] = lambda: in_torch(_by_pytorch3d)
    else:
        calls["PyTorch, cdist"] = lambda: in_torch(_by_cdist)
    if find_spec("tensorflow_graphics"):
        from tensorflow_graphics.nn.loss import chamfer_distance, hausdorff_distance

        def both_ways(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
            return tf.maximum(hausdorff_distance.evaluate(a, b), hausdorff_distance.evaluate(b, a))

        function = both_ways if hausdorff else with_gradient(chamfer_distance.evaluate)
        calls["tensorflow_graphics, XLA"] = as_graph(function, a, b)
    return calls


def _by_pytorch3d(a: torch.Tensor, b: torch.Tensor) -> list[torch.Tensor]:
    from pytorch3d.ops import knn_points

    return [knn_points(a, b).dists[..., 0], knn_points(b, a).dists[..., 0]]


def _by_cdist(a: torch.Tensor, b: torch.Tensor) -> list[torch.Tensor]:
    distances = torch.cdist(a, b)
    return [distances.min(axis).values.square() for axis in (2, 1)]
