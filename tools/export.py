"""Writes a model as a SavedModel for TensorFlow Serving, after checking it against the model itself."""

from collections.abc import Sequence
from pathlib import Path

from absl import flags

from tools import cli

FLAGS = flags.FlagValues()
cli.define_model(FLAGS, "gcnma_x4")
flags.DEFINE_string("output", None, "The folder to write, such as serving/1.", FLAGS)


def export() -> None:
    cli.require(FLAGS, "output")

    import gcnma
    import pcgat

    model = cli.load_model(FLAGS)
    (gcnma.export if isinstance(model, gcnma.GCNMA) else pcgat.export)(model, FLAGS.output)
    print(f"Wrote and checked {Path(FLAGS.output).resolve()}")


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, export, arguments)


if __name__ == "__main__":
    main()
