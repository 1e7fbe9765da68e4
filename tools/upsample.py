"""Densifies a point cloud, or each in a folder. With no flags, a packaged sample, into the current folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pointcore.files.atomic import unused_path
from pointcore.settings.catalogue import flag_groups
from pointcore.settings.fields import Settings, setting
from tools import cli, files


@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """What to upsample."""

    input: str | None = setting(None, "A cloud, a mesh, or a folder of them. By default, the sample.")
    output: str | None = setting(
        None, "LAS, LAZ, PLY, PCD, NPY, text, or a folder. By default, a new NAME_dense here."
    )
    model: str = setting("gcnma_x4", cli.MODEL_HELP)


def upsample(given: cli.Given) -> None:
    flags, others = cli.split(given, Flags)
    source, output = flags.input, flags.output
    if source is None:
        from gcnma import SAMPLE

        source, output = SAMPLE, Path(output or unused_path("sample_dense", ".ply"))
        others.setdefault("preview", unused_path(str(output.with_suffix("")), ".png"))
    files.process("upsample", flags.model, source, output, others)
    if others.get("preview"):
        print(f"Drew before and after in {Path(others['preview']).resolve()}")


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, [Flags, *flag_groups("upsample")], upsample, arguments)


if __name__ == "__main__":
    main()
