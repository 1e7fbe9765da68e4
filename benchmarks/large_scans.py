"""Times `tools.upsample` from start to exit on a LAS or LAZ file, and on copies of it laid side by side.

python -m benchmarks.large_scans SCAN.laz [COPIES]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pointcore import io


def measure(scan: Path, count: int, folder: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "tools.upsample", f"--input={scan}", f"--output={folder / 'dense.laz'}"]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("The command failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{count:,} points: {seconds:.1f} s, {count / seconds:,.0f} a second, {peak / 1e9:.2f} GB", flush=True
    )


def main(scan: str, copies: str = "10") -> None:
    cloud = io.read(scan)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(Path(scan), len(cloud), folder)
        if int(copies) > 1:
            large = cloud.take(np.tile(np.arange(len(cloud)), int(copies)))
            large.points[:, 0] += np.repeat(np.arange(int(copies)), len(cloud)) * np.ceil(
                np.ptp(cloud.points[:, 0])
            )
            io.write(folder / "large.laz", large)
            del large  # A child's peak starts from its parent's memory.
            measure(folder / "large.laz", len(cloud) * int(copies), folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
