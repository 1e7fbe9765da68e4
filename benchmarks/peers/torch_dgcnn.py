"""DGCNN's classifier (Wang et al., 2019) in PyTorch, from its paper."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.LeakyReLU(0.2))


class DGCNN(nn.Module):
    def __init__(self, classes: int, k: int = 20) -> None:
        super().__init__()
        self.k = k
        self.edges = nn.ModuleList(mlp(2 * i, o) for i, o in ((3, 64), (64, 64), (64, 128), (128, 256)))
        self.widen = mlp(512, 1024)
        self.head = nn.Sequential(
            mlp(2048, 512), nn.Dropout(), mlp(512, 256), nn.Dropout(), nn.Linear(256, classes)
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        (batch, count), maps = features.shape[:2], []
        for layer in self.edges:
            with torch.no_grad():
                closeness = 2 * features @ features.mT - features.square().sum(-1)[:, None]
                rows = closeness.topk(self.k).indices + count * torch.arange(batch).to(DEVICE)[:, None, None]
            others = features.flatten(0, 1).index_select(0, rows.flatten()).view(batch, count, self.k, -1)
            own = features[:, :, None].expand_as(others)
            edges = layer(torch.cat([own, others - own], -1).flatten(0, 2))
            features = edges.view(batch, count, self.k, -1).max(2).values
            maps.append(features)
        wide = self.widen(torch.cat(maps, -1).flatten(0, 1)).view(batch, count, -1)
        return self.head(torch.cat([wide.max(1).values, wide.mean(1)], -1))


def training_step(points: np.ndarray, labels: np.ndarray, classes: int) -> Callable[[], Any]:
    model = DGCNN(classes).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters())
    inputs, truth = torch.tensor(points, device=DEVICE), torch.tensor(labels, device=DEVICE)

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), truth)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def inference(points: np.ndarray, classes: int) -> Callable[[], Any]:
    model, inputs = DGCNN(classes).to(DEVICE).eval(), torch.tensor(points, device=DEVICE)
    return torch.inference_mode()(lambda: model(inputs).cpu())
