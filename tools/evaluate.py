"""Scores an upsampler on a test folder in PU-GCN's layout, or a pcgat model on a labelled data set."""

from collections.abc import Sequence
from typing import Any

from absl import flags

from pointcore import atomic
from pointcore.plots.figures import check_picture
from tools import cli, display

FLAGS = flags.FlagValues()
cli.define_model(FLAGS, "gcnma_x4")
flags.DEFINE_string(
    "data", None, "The data set, recognised by its files. Empty is pcgat's generated shapes.", FLAGS
)
flags.DEFINE_string("report", None, "A JSON file to write the figures to, unscaled.", FLAGS)
flags.DEFINE_string("inputs", None, "[upsampling] The inputs' folder (default: the largest input_N).", FLAGS)
flags.DEFINE_integer(
    "ratio", None, "[upsampling] Output points for each input point (default: the model's).", 2, None, FLAGS
)
flags.DEFINE_string(
    "split", None, "[pcgat] test, validation or train (default: test, if there is one).", FLAGS
)
flags.DEFINE_string(
    "preview", None, "[pcgat] The confusion matrix's picture (default: confusion.png).", FLAGS
)
cli.define_up_axis(FLAGS)


def evaluate() -> None:
    if FLAGS.data is None:
        cli.require(FLAGS, "data")
    if FLAGS.report:
        atomic.check_writable(FLAGS.report)
    if FLAGS.preview:
        check_picture(FLAGS.preview)

    import gcnma
    import pcgat

    model = cli.load_model(FLAGS)
    if isinstance(model, gcnma.GCNMA):
        cli.refuse(FLAGS, ("split", "preview", "up_axis"), "an upsampler")
        report = _show_upsampling(gcnma.evaluate(FLAGS.data, model, FLAGS.inputs, FLAGS.ratio, progress=True))
    else:
        cli.refuse(FLAGS, ("inputs", "ratio"), "a pcgat model")
        report = _show_labelling(pcgat.evaluate(FLAGS.data, model, FLAGS.split, FLAGS.up_axis, progress=True))
    if FLAGS.report:
        atomic.write_json(FLAGS.report, {"format_version": 1, **report})


def _show_upsampling(result: Any) -> dict[str, Any]:
    rows = [*result.shapes.items(), ("mean", result.mean)]
    display.show_table(
        "x 1e-3", [(name, {k: f"{1000 * v:.3f}" for k, v in row.items()}) for name, row in rows]
    )
    print(f"Median time to upsample a shape: {result.seconds:.3f} s")
    return {"mean": result.mean, "shapes": result.shapes, "seconds": result.seconds}


def _show_labelling(result: Any) -> dict[str, Any]:
    rows = result.classes.items()
    cells = [
        (name, {k: str(v) if k == "shapes" else f"{v:.1%}" for k, v in row.items()}) for name, row in rows
    ]
    display.show_table(result.split, cells)
    for name, value in result.mean.items():
        print(f"{name}: {value:.2%}")
    picture = FLAGS.preview or atomic.unused_path("confusion", ".png")
    result.draw_confusion(picture)
    print(f"Drew the confusion matrix in {picture}")
    return vars(result) | {"confusion": result.confusion.tolist()}


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, evaluate, arguments)


if __name__ == "__main__":
    main()
