"""Blocks of labelled scans, for training and validation."""

from typing import Any

import numpy as np

from pcgat.conventions import NO_LABEL
from pcgat.scenes.classes import labels_by_code, parse_classes
from pcgat.scenes.crops import Crop, CropSource
from pcgat.scenes.labelled import LabelledScan
from pcgat.scenes.relief import with_relief
from pcgat.scenes.voxels import centred, details, mirrored, voxelise
from pcgat.settings import SceneSettings
from pointcore.data.batches import Examples
from pointcore.geometry.clouds import spread_rows
from pointcore.geometry.scans import RADIUS_NEIGHBOUR, radii_among
from pointcore.messages.errors import InputError

POINTS_IN_VOXEL, LARGEST_VOXEL = 3, 1.0
# A crop has this many times a block's voxels, since the block is cut after turning and stretching it.
SPARE = 1.9
# The inner share of a block that is scored.
SCORED_SHARE = 0.8
STRETCH, THINNED_FRACTION = 1.2, 0.6
# Of each class, so many points of a scan may be a block's middle.
MIDDLES = 10_000
VALIDATION_BLOCKS = (8, 160)


def usual_voxel_size(scans: list[LabelledScan]) -> float:
    """Returns a power of √2 at which a voxel on a surface holds a few points."""
    sizes = []
    for scan in scans:
        points = np.column_stack(scan.inputs.columns[:3])
        radii = radii_among(points, points[spread_rows(len(points), 2000)])
        sizes.append(np.median(radii) * (np.pi * POINTS_IN_VOXEL / RADIUS_NEIGHBOUR) ** 0.5)
    return float(f"{2 ** (np.round(2 * np.log2(np.clip(np.median(sizes), 1e-5, LARGEST_VOXEL))) / 2):.2g}")


class Blocks:
    """Draws blocks at random, favouring rare classes as a block's middle and among its scored points."""

    def __init__(self, scans: list[LabelledScan], settings: SceneSettings) -> None:
        assert settings.voxel_size
        self.settings, classes = settings, parse_classes(settings.classes)
        self.labels = labels_by_code(classes)
        self.sources = [CropSource(scan, classes, settings.voxel_size) for scan in scans]
        self.area = settings.voxel_size**2
        labels = np.concatenate([source.points.labels for source in self.sources])
        counts = np.bincount(labels[labels != NO_LABEL], minlength=len(classes))
        if np.count_nonzero(counts) < 2:
            raise InputError(
                f"The data has points of under two of the classes {', '.join(settings.classes)}."
            )
        self.odds = counts.clip(1) ** -0.25

    def examples(self, validating: bool) -> Examples:
        middles, odds = [], []
        for source in self.sources:
            labels = np.where(source.points.is_scored == validating, source.points.labels, NO_LABEL)
            present, counts = np.unique(labels[labels != NO_LABEL], return_counts=True)
            for each in present:
                rows = np.flatnonzero(labels == each)
                middles.append((source, rows[spread_rows(len(rows), MIDDLES)]))
            shares = counts if validating else counts**0.5
            odds += list(shares / shares.sum() * source.voxels.sum() ** 0.5)
        if not middles:
            raise InputError("The labelled area is too small to hold some of it out for validation.")

        def make(number: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
            source, rows = middles[rng.choice(len(middles), p=np.divide(odds, sum(odds)))]
            share = 1 if validating else self._share(source, rng)
            crop = source.crop(rng.choice(rows), share, SPARE * self.settings.block_size, validating, rng)
            if not validating:
                self._augment(crop, rng)
            return self._example(crop, source.lacks, validating, rng)

        count = int(sum(source.voxels.sum() for source in self.sources) / self.settings.block_size) + 1
        return Examples(int(np.clip(count, *VALIDATION_BLOCKS)) if validating else count, make)

    def _share(self, source: CropSource, rng: np.random.Generator) -> float:
        """Returns the share of the points to keep. A small scan keeps enough for half a block."""
        least = self.settings.least_density * self.area / source.density
        if not least or rng.random() > THINNED_FRACTION:
            return 1
        return min(max(least, self.settings.block_size / 2 / source.sizes.sum()), 1) ** rng.random()

    def _augment(self, crop: Crop, rng: np.random.Generator) -> None:
        x, y, z = crop.columns[:3]
        scale, height, depth = STRETCH ** rng.uniform(-1, 1, 3)
        plan = (x + 1j * y * rng.choice([-1, 1]) * depth**0.5) * scale * np.exp(2j * np.pi * rng.random())
        crop.columns[:3] = [
            plan.real + rng.uniform(-4, 4),
            plan.imag + rng.uniform(-4, 4),
            z * height + rng.random(),
        ]
        if rng.random() < self.settings.relief_fraction:
            with_relief(crop, self.labels, rng)

    def _example(
        self, crop: Crop, lacks: np.ndarray, validating: bool, rng: np.random.Generator
    ) -> tuple[Any, np.ndarray]:
        size, voxels = self.settings.block_size, voxelise(crop.columns)
        table, aspect = mirrored(voxels.table, size), 1.2 ** rng.uniform(-1, 1)
        block = np.argsort(np.maximum(abs(table[:, 0]) * aspect, abs(table[:, 1]) / aspect))[:size]
        places = np.full(len(table), size, np.int32)
        places[block] = np.arange(size)
        owners = places[voxels.owners]
        rows = np.flatnonzero((owners < SCORED_SHARE * size) & crop.is_scored & (crop.labels != NO_LABEL))
        truth = np.zeros((size, len(lacks)), np.uint8)
        if len(rows):
            odds = None if validating else self.odds[crop.labels[rows]] / self.odds[crop.labels[rows]].sum()
            rows = rng.choice(rows, size, p=odds)
            truth[crop.is_vague[rows]] = lacks
            truth[np.arange(size), crop.labels[rows]] = 1
        else:
            rows = np.full(size, owners.argmin())
        points = details(crop.columns, voxels, rows)
        return {"voxels": centred(table[block]), "points": points, "owners": owners[rows]}, truth
