"""Classifies clouds and meshes, or gives each of their points a part."""

from collections.abc import Sequence
from typing import Any

from absl import flags

from tools import cli, display

SHOWN_CLASSES = 3

FLAGS = flags.FlagValues()
cli.define_model(FLAGS, "pcgat_modelnet10")
flags.DEFINE_string("input", None, "A cloud or mesh, or a folder of them.", FLAGS)
flags.DEFINE_string(
    "output", None, "Classes: a JSON file. Parts: a file or folder (default: NAME_parts).", FLAGS
)
flags.DEFINE_string("category", None, "The kind of shape, for a segmenter that knows several.", FLAGS)
flags.DEFINE_string("preview", None, "A coloured picture to draw of a single file, such as parts.png.", FLAGS)
cli.define_up_axis(FLAGS)


def predict() -> None:
    cli.require(FLAGS, "input")

    import pcgat

    options = (FLAGS.output, FLAGS.category, FLAGS.up_axis, FLAGS.preview)
    pcgat.predict_files(FLAGS.model, FLAGS.input, *options, report=_show)


def _show(result: Any) -> None:
    shares = list(result.shares.items())[: None if result.output else SHOWN_CLASSES]
    print(f"{result.input}:", ", ".join(f"{name} {share:.1%}" for name, share in shares), flush=True)
    if result.output:
        print(f"Wrote {result.output.resolve()}")
        display.show_losses(result.output, result.lost)


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, predict, arguments)


if __name__ == "__main__":
    main()
