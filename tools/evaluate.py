"""Scores an upsampler on a test folder in PU-GCN's layout."""

import json
from collections.abc import Sequence

from absl import flags

from pointcore import atomic
from tools import cli

FLAGS = flags.FlagValues()
flags.DEFINE_string("data", None, "The folder with original_meshes/ and input_N/.", FLAGS)
flags.DEFINE_string(
    "inputs", None, "The inputs' folder, such as noisy_2048 (default: the largest input_N).", FLAGS
)
flags.DEFINE_string("report", None, "A JSON file to write the figures to, unscaled.", FLAGS)
cli.define_model(FLAGS)


def evaluate() -> None:
    cli.require(FLAGS, "data")
    if FLAGS.report:
        atomic.check_writable(FLAGS.report)

    import gcnma

    result = gcnma.evaluate(FLAGS.data, FLAGS.model, FLAGS.inputs, FLAGS.ratio, progress=True)
    rows = [*result.shapes.items(), ("mean", result.mean)]
    corner = "x 1e-3"
    width = max(len(corner), *(len(name) for name, _ in rows))
    print(corner.ljust(width), *(f"{name:>9}" for name in result.mean))
    for name, figures in rows:
        print(name.ljust(width), *(f"{1000 * value:9.3f}" for value in figures.values()))
    print(f"Median time to upsample a shape: {result.seconds:.3f} s")
    if FLAGS.report:
        report = {
            "format_version": 1,
            "mean": result.mean,
            "shapes": result.shapes,
            "seconds": result.seconds,
        }
        atomic.write_text(FLAGS.report, json.dumps(report, indent=2) + "\n")


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, evaluate, arguments)


if __name__ == "__main__":
    main()
