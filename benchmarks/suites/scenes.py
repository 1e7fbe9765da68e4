"""Labelling an airborne tile of five million points, from start to exit, beside SMRF and DGCNN."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import pcgat
from benchmarks.calls import write_copies
from benchmarks.peers.dgcnn import DGCNNSegmenter
from benchmarks.timing import compare, run_process, show
from tests.helpers import town

PRESET, POINTS, DENSITY = "pcgat_airborne", 5_000_000, 13


def run(options: argparse.Namespace) -> None:
    model = pcgat.SceneSegmenter.from_preset(PRESET)
    peer, block = DGCNNSegmenter(model.num_classes, 1, model.k), model.example_input()
    plain = {"points": block["voxels"][..., :3], "category": np.zeros(1, np.int32)}
    ours, theirs = (tf.function(each, jit_compile=True) for each in (model, peer))
    compare(
        f"One block of {model.block_size:,} voxels, under XLA",
        {"SceneSegmenter": lambda: ours(block).numpy(), "DGCNN": lambda: theirs(plain).numpy()},
    )

    tile = pcgat.io.read(options.tile) if options.tile else town(210, DENSITY)
    with tempfile.TemporaryDirectory() as name:
        source, output = Path(name, "tile.laz"), Path(name, "labelled.laz")
        count = write_copies(tile, -(-POINTS // len(tile)), source)
        label = ["-m", "tools.predict", f"--model={PRESET}", f"--input={source}", f"--output={output}"]
        runs = {"tools.predict": run_process(label), "tools.predict, again": run_process(label)}
        if pdal := shutil.which("pdal"):
            runs["PDAL's SMRF, for ground alone"] = run_process(
                ["translate", str(source), str(output), "smrf"], pdal
            )
    print(f"{count:,} points, from start to exit")
    for title, (time, peak) in runs.items():
        show(
            title,
            time,
            runs["tools.predict"][0],
            f"{count / time:,.0f} points a second, peak {peak / 1e9:.1f} GB",
        )
