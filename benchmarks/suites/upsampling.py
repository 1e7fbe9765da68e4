"""`gcnma.upsample` beside other upsamplers, and its network in two precisions."""

import argparse
import functools

import gcnma
from benchmarks.calls import as_graph, clouds, surface
from benchmarks.machine import product_flop
from benchmarks.peers.upsamplers import Outsider, midpoints
from benchmarks.timing import compare
from pointcore.geometry.clouds import farthest_points


def run(options: argparse.Namespace) -> None:
    model = gcnma.GCNMA.from_preset(options.upsampler)
    ours = functools.partial(gcnma.upsample, ratio=4, model=model, jit_compile=True)
    pool = surface(16_384)
    points = pool[farthest_points(pool, 2048)]
    outsiders = (
        {file.stem: Outsider(file, points) for file in sorted(options.peers.glob("*.py"))}
        if options.peers
        else {}
    )
    rivals = {
        "ours": functools.partial(ours, points),
        "midpoints, plain sampling": functools.partial(midpoints, points, False),
        "midpoints, bucketed sampling": functools.partial(midpoints, points, True),
    }
    compare("2,048 to 8,192 points", rivals | outsiders)
    for outsider in outsiders.values():
        outsider.pool.shutdown()
    for count in (30_000, 150_000):
        points = surface(count)
        rivals = {
            "ours": functools.partial(ours, points),
            "midpoints, bucketed sampling": functools.partial(midpoints, points, True),
        }
        compare(f"{count:,} to {4 * count:,} points", rivals)

    halved = gcnma.GCNMA(**model.arguments(), dtype="mixed_bfloat16")
    halved.set_weights(model.get_weights())
    patches = clouds(2, model.widest_patch)
    rivals = {"float32": as_graph(model.__call__, patches), "bfloat16": as_graph(halved.__call__, patches)}
    compare(f"The network, 2 × {model.widest_patch}", rivals, product_flop(lambda: model(patches)))
