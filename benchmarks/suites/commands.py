"""Each command from start to exit, beside importing TensorFlow."""

import argparse
import functools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.calls import surface, write_copies
from benchmarks.timing import run_process, show
from pointcore import io

TURNS, COPIES = 3, 4


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, model = f"--input={folder}/small.ply", f"--model={options.upsampler}"
        io.write(folder / "small.ply", io.PointCloud(surface(3000)))
        upsample = ["-m", "tools.upsample", model, f"--output={folder}/dense.laz"]
        quick = {
            "import tensorflow": ["-c", "import tensorflow"],
            "upsample, 3,000 points": [*upsample, small],
        }
        turns = np.median([[run_process(each) for each in quick.values()] for _ in range(TURNS)], axis=0)
        report = functools.partial(_report, turns[0][0])
        print("From start to exit")
        for title, figures in zip(quick, turns, strict=True):
            report(title, *figures)

        segment = ["--model=pcgat_psb_parts", "--category=0", f"--output={folder}/parts.ply"]
        brief = [
            "--recipe=pcgat_modelnet10",
            "--epochs=1",
            f"--run_dir={folder}/run",
            f"--cache_dir={folder}",
        ]
        for title, (verb, *flags) in {
            "upsample --help": ["upsample", "--help"],
            "predict, a class": ["predict", small],
            "predict, parts": ["predict", small, *segment],
            "export": ["export", model, f"--output={folder}/served"],
            "train, an epoch of generated shapes": ["train", *brief],
            "evaluate, generated shapes": [
                "evaluate",
                f"--model={folder}/run",
                "--data=",
                f"--preview={folder}/a.png",
            ],
        }.items():
            report(title, *run_process(["-m", f"tools.{verb}", *flags]))
        if options.scan:
            count = write_copies(io.read(options.scan), COPIES, folder / "copies.laz") // COPIES
            for scan, points in ((options.scan, count), (folder / "copies.laz", COPIES * count)):
                report(f"upsample, {points:,} points", *run_process([*upsample, f"--input={scan}"]))


def _report(importing: float, title: str, time: float, peak: float) -> None:
    show(title, time, importing, f"{time - importing:+.1f} s, peak {peak / 1e9:.1f} GB")
