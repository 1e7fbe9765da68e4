"""Removes a random three quarters of each scan, restores it, and scores that against the removed points.

python -m benchmarks.real_scans [--model=PRESET_OR_RUN] SCAN...
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import gcnma
from pointcore.geometry.scans import valid_rows

PLANE_POINTS = 12


def baseline(points: np.ndarray) -> np.ndarray:
    """Each point, and three more 0.4 of the way to its 2nd, 4th and 6th neighbours."""
    neighbours = points[KDTree(points).query(points, [3, 5, 7], workers=-1)[1]]
    return np.vstack([points, (0.6 * points[:, None] + 0.4 * neighbours).reshape(-1, 3)])


def score(dense: np.ndarray, removed: np.ndarray) -> tuple[float, float]:
    """Returns the unsquared Chamfer distance, and the mean distance to the removed points' local planes."""
    forward, rows = KDTree(removed).query(dense, PLANE_POINTS, workers=-1)
    around = removed[rows] - dense[:, None]
    centres = around.mean(axis=1)
    around -= centres[:, None]
    normals = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][..., 0]
    backward = KDTree(dense).query(removed, workers=-1)[0]
    return forward[:, 0].mean() + backward.mean(), abs((centres * normals).sum(axis=1)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="+", type=Path)
    parser.add_argument("--model", default="gcnma_x4")
    arguments = parser.parse_args()
    model, ratios = gcnma.GCNMA.from_preset(arguments.model), []
    print("| Scan | Chamfer | Baseline | Ratio | To planes | Baseline | Ratio |")
    for path in arguments.scans:
        points = gcnma.io.read(path).points
        points = np.random.default_rng(0).permutation(np.unique(points[valid_rows(points)], axis=0))
        kept, removed = np.split(points, [len(points) // 4])
        figures = np.array(
            [score(dense, removed) for dense in (gcnma.upsample(kept, 4, model), baseline(kept))]
        )
        ratios.append(figures[0] / figures[1])
        cells = (f"{ours:.4g} | {theirs:.4g} | {ours / theirs:.3f}" for ours, theirs in figures.T)
        print(f"| {path.stem} |", " | ".join(cells), "|", flush=True)
    print("| Mean | | | {:.3f} | | | {:.3f} |".format(*np.mean(ratios, axis=0)))


if __name__ == "__main__":
    main()
