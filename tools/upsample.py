"""Densifies a point cloud. With no flags, densifies a packaged sample into the current folder."""

from collections.abc import Sequence
from pathlib import Path

from absl import flags

from pointcore.atomic import unused_path
from tools import cli

FLAGS = flags.FlagValues()
flags.DEFINE_string("input", None, "An XYZ or PLY file (default: the sample).", FLAGS)
flags.DEFINE_string("output", None, "An XYZ or PLY file (default: NAME_dense in the current folder).", FLAGS)
flags.DEFINE_string("preview", None, "A before-and-after picture to draw, such as dense.png.", FLAGS)
cli.define_model(FLAGS, "gcnma_x4")
cli.define_ratio(FLAGS)


def upsample() -> None:
    is_sample = FLAGS.input is None
    if not is_sample:
        cli.require(FLAGS, "input")
    named_after = Path("sample.ply" if is_sample else FLAGS.input)
    output = Path(FLAGS.output or unused_path(f"{named_after.stem}_dense", named_after.suffix))
    preview = FLAGS.preview or (unused_path(str(output.with_suffix("")), ".png") if is_sample else None)

    import gcnma

    source = gcnma.SAMPLE if is_sample else FLAGS.input
    report = gcnma.upsample_file(source, output, FLAGS.ratio, FLAGS.model, preview, progress=True)
    if report.invalid:
        print(f"Dropped {report.invalid:,} rows that are not finite")
    total = report.measured + report.added
    print(
        f"Wrote {total:,} points ({report.measured:,} measured, {report.added:,} new) to {output.resolve()}"
    )
    if preview:
        print(f"Drew before and after in {Path(preview).resolve()}")


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, upsample, arguments)


if __name__ == "__main__":
    main()
