"""Damages files of every format at random, and reads them. It needs Linux.

Each must be read, or refused in one line, within the limits below and with nothing on standard error.
Run it as `python -m benchmarks.fuzz_readers --seconds=600`. Inputs that fail are kept in `--keep`.
"""

import argparse
import faulthandler
import os
import random
import resource
import sys
import tempfile
import time
import warnings
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import laspy
import numpy as np
import trimesh

from pointcore import io
from pointcore.messages.errors import InputError

MOST_SECONDS, MOST_BYTES = 2, 1 << 30
# These end the run: a hang, and an allocation that would endanger the machine.
HANG_SECONDS, ADDRESS_SPACE = 60, 4 << 30
E57_PAGE = 1024
LAS_KINDS = (("1.2", 3, ".las"), ("1.2", 3, ".laz"), ("1.3", 5, ".laz"), ("1.4", 10, ".laz"))
WORDS = (
    *b'-1 0 4 0.5 99999999999 nan inf 1e999 / \\ # , ; " x list float \xff \xc2\xb2 \x1c'.split(b" "),
    *(b" ", b"\n", b"\r", b"\t", b"\0", b"9" * 30, b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f"),
)


def write_seeds(folder: Path) -> None:
    """Writes sound files: at least one for each extension, and one for each encoding of it."""
    import lzf

    points = np.random.default_rng(0).uniform(1, 50, (24, 3)).round(3)
    bytes_ = np.arange(24, dtype=np.uint8) * 10
    attributes: dict[str, np.ndarray] = dict.fromkeys(("intensity", "red", "green", "blue"), bytes_)
    attributes |= {"range": points[:, 0], "name": np.resize(["oak", "é, 道", "001"], 24)}
    for suffix in io.WRITERS:
        io.write(folder / f"plain{suffix}", io.PointCloud(points))
        io.write(
            folder / f"rich{suffix}", io.PointCloud(points, attributes, "EPSG:32633", no_data={"range": 0})
        )
    # LAZ codes each field by how it changes. Before LAS 1.4, the coordinate system is GeoTIFF keys.
    attributes |= {"gps_time": points[:, 1] ** 5, "return_number": bytes_ % 3, "wavepacket_offset": bytes_}
    for version, point_format, suffix in LAS_KINDS:
        header = laspy.LasHeader(version=version, point_format=point_format)
        io.write(
            folder / f"format_{point_format}{suffix}",
            io.PointCloud(points, attributes, "EPSG:32633", las_header=header),
        )

    box = trimesh.creation.box()
    box.visual.vertex_colors = [10, 20, 30, 255]
    for suffix in ("glb", "obj", "off", "ply", "stl"):
        box.export(folder / f"box.{suffix}")
    box.export(folder / "text.ply", encoding="ascii")
    box.export(folder / "text.stl", "stl_ascii")
    (folder / "notch.obj").write_text(
        "v 0 0 0\nv 2 1 0\nv 0 2 0\nv 1 1 0\nvn 0 0 1\nf 1//1 2//1 3//1 -1//1\n"
    )

    table = np.column_stack([points, bytes_ / 255]).astype(np.float32)
    table.tofile(folder / "sweep.bin")
    np.savez(folder / "stored.npz", points=points, label=bytes_)
    np.savez_compressed(folder / "deflated.npz", x=points[:, 0], y=points[:, 1], z=points[:, 2])
    np.savetxt(folder / "wide.asc", table, "%g", ";", header="//X;Y;Z;Range", comments="", encoding="utf-16")
    for suffix in (".xyzn", ".xyzrgb"):
        np.savetxt(folder / f"open3d{suffix}", np.hstack([points, points / 50]), "%g")
    pose = "6\n4\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n5 6 7 1"
    np.savetxt(folder / "scan.ptx", table, "%g", header=pose, comments="")
    pcd = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH 24\nHEIGHT 1\nPOINTS 24\nDATA"
    np.savetxt(folder / "text.pcd", table, "%g", header=f"{pcd} ascii", comments="")
    packed = lzf.compress(table.T.tobytes(), 2 * table.nbytes)
    sizes = np.array([len(packed), table.nbytes], "<u4").tobytes()
    (folder / "packed.pcd").write_bytes(f"{pcd} binary_compressed\n".encode() + sizes + packed)
    if find_spec("pye57"):
        import pye57

        with pye57.E57(str(folder / "scan.e57"), mode="w") as file:
            file.write_scan_raw({f"cartesian{axis}": points[:, n] for n, axis in enumerate("XYZ")})


def mutated(content: bytes, draw: random.Random) -> bytes:
    data = bytearray(content)
    for _ in range(draw.randint(1, 3)):
        # Headers are short and matter most, and LAZ has a table at its end.
        end = draw.choice([400, len(data), len(data)])
        at = (
            max(len(data) - draw.randint(1, 40), 0)
            if draw.random() < 0.1
            else draw.randint(0, min(end, len(data)))
        )
        kind, word = draw.random(), draw.choice(WORDS)
        if kind < 0.4:
            data[at : at + 1] = [draw.choice([draw.randrange(256), draw.choice(b"0123456789")])]
        elif kind < 0.8:
            data[at : at + draw.choice([len(word), len(word), 0, 2])] = word
        elif kind < 0.87:
            data[at:at] = data[at : at + draw.randint(1, 60)]
        else:
            del data[at : at + draw.choice([1, 4, 12, len(data)])]
    return bytes(data)


def with_checksums(content: bytes) -> bytes:
    """Mends the CRC-32C of each page of an E57 file, or the damage would never get past its library."""
    pages = []
    for start in range(0, len(content), E57_PAGE):
        page, checksum = content[start : start + E57_PAGE - 4], 0xFFFFFFFF
        for byte in page:
            checksum ^= byte
            for _ in range(8):
                checksum = (checksum >> 1) ^ (0x82F63B78 * (checksum & 1))
        pages.append(page + (checksum ^ 0xFFFFFFFF).to_bytes(4, "big"))
    return b"".join(pages)


def outcome(path: Path) -> str:
    """Returns "read", "refused", or what went wrong. Standard error must be a file."""
    printed, start, peak = os.fstat(2).st_size, time.process_time(), _peak_bytes()
    try:
        io.read(path)
        result = "read"
    except InputError as error:
        result = "refused" if len(str(error).splitlines()) == 1 else "refused in several lines"
        result = "out of memory" if isinstance(error.__cause__, MemoryError) else result
    faults = {
        "printed on standard error": os.fstat(2).st_size > printed,
        "slow": time.process_time() - start > MOST_SECONDS,
        "used much memory": _peak_bytes() > max(peak, MOST_BYTES),
    }
    return next(filter(faults.get, faults), result)


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.fuzz_readers", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=io.READERS, default=io.READERS, metavar=".EXT")
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir()) / "fuzz_readers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_seeds(Path(folder))
        paths = [path for path in sorted(Path(folder).iterdir()) if path.suffix in options.only]
        seeds = [(path.suffix, path.read_bytes()) for path in paths if len(io.read(path))]

    options.keep.mkdir(parents=True, exist_ok=True)
    print(f"If this ends with no summary, see the newest input and errors.log in {options.keep}.", flush=True)
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    warnings.simplefilter("always")
    draw, counts, end = random.Random(options.seed), Counter[str](), time.monotonic() + options.seconds
    with (options.keep / "errors.log").open("w") as log:
        os.dup2(log.fileno(), 2)  # Compiled libraries do not write through sys.stderr.
    while time.monotonic() < end:
        suffix, content = draw.choice(seeds)
        path = options.keep / f"{options.seed}_{counts.total()}{suffix}"
        content = mutated(content, draw)
        path.write_bytes(with_checksums(content) if suffix == ".e57" else content)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        counts[result := outcome(path)] += 1
        path.unlink() if result in ("read", "refused") else print(f"{path}: {result}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(
        f"{counts.total():,} inputs:", ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
    )
    sys.exit(bool(counts.keys() - {"read", "refused"}))


if __name__ == "__main__":
    main()
