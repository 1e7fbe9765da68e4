"""Densifies a point cloud, or each in a folder. With no flags, a packaged sample, into the current folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from pointcore.atomic import unused_path
from pointcore.errors import InputError
from tools import cli, display

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "input", None, "LAS, LAZ, PLY, PCD, NPY, text, E57, a mesh, or a folder (default: the sample).", FLAGS
)
flags.DEFINE_string(
    "output", None, "LAS, LAZ, PLY, PCD, NPY, text, or a folder (default: a new NAME_dense here).", FLAGS
)
flags.DEFINE_string("preview", None, "A before-and-after picture to draw, such as dense.png.", FLAGS)
cli.define_model(FLAGS, "gcnma_x4")
flags.DEFINE_float(
    "ratio", None, "Output points for each input point, above 1 (default: the model's).", flag_values=FLAGS
)
flags.DEFINE_integer("points", None, "Points to write in all, in place of --ratio.", 1, None, FLAGS)
flags.DEFINE_boolean("resample", False, "Replaces the measured points too, which removes noise.", FLAGS)
cli.define_list(int, "classes", None, "Densifies only these LAS classes, such as 2,6.", FLAGS)
flags.DEFINE_float(
    "max_distance",
    None,
    "Farthest from a measured point, in the unit of x (metres, for degrees).",
    flag_values=FLAGS,
)


def upsample() -> None:
    for name in ("input", "output"):
        if FLAGS[name].value is not None:
            cli.require(FLAGS, name)
    names = ("ratio", "model", "points", "resample", "classes", "max_distance")
    options = {name: FLAGS[name].value for name in names} | {"progress": True}
    (_upsample_folder if FLAGS.input and Path(FLAGS.input).is_dir() else _upsample_file)(options)


def _upsample_file(options: dict[str, Any]) -> None:
    import gcnma
    from pointcore.io import output_suffix

    named_after = Path(FLAGS.input or "sample.ply")
    output = Path(FLAGS.output or unused_path(f"{named_after.stem}_dense", output_suffix(named_after)))
    preview = FLAGS.preview or (None if FLAGS.input else unused_path(str(output.with_suffix("")), ".png"))
    _show(output, gcnma.upsample_file(FLAGS.input or gcnma.SAMPLE, output, preview=preview, **options))
    if preview:
        print(f"Drew before and after in {Path(preview).resolve()}")


def _upsample_folder(options: dict[str, Any]) -> None:
    cli.refuse(FLAGS, ["preview"], "a folder")

    import gcnma

    folder = FLAGS.output or unused_path(f"{Path(FLAGS.input).resolve().name}_dense", "")
    refused = 0
    for output, result in gcnma.upsample_folder(FLAGS.input, folder, **options):
        if isinstance(result, InputError):
            refused += 1
            display.show_error(str(result))
        else:
            _show(output, result)
    if refused:
        raise InputError(f"{refused} of the files in {FLAGS.input} could not be upsampled.")


def _show(output: Path, report: Any) -> None:
    if report.sampled:
        print(f"Sampled {report.sampled:,} points on the mesh")
    if report.invalid:
        print(f"Dropped {report.invalid:,} invalid rows: not finite, or (0, 0, 0) for no return")
    if report.strays:
        print(f"Added nothing around {report.strays:,} stray points")
    counts = f"{report.measured + report.added:,} points ({report.measured:,} measured, {report.added:,} new)"
    print(f"Wrote {counts} to {output.resolve()}", flush=True)
    display.show_losses(output, report.lost)


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, upsample, arguments)


if __name__ == "__main__":
    main()
