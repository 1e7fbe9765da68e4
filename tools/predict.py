"""Classifies clouds and meshes, gives each of their points a part, or labels whole scans."""

from collections.abc import Sequence
from dataclasses import dataclass

from pointcore.settings.catalogue import flag_groups
from pointcore.settings.fields import Settings, setting
from tools import cli, files


@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """What to predict."""

    input: str | None = setting(None, "A cloud, a mesh, or a folder of them.")
    output: str | None = setting(
        None, "For classes, a JSON file. For parts and scenes, a file or folder; by default, a new one here."
    )
    model: str = setting("pcgat_objects", cli.MODEL_HELP)


def predict(given: cli.Given) -> None:
    flags, others = cli.split(given, Flags, required=["input"])
    files.process("predict", flags.model, flags.input, flags.output, others)


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, [Flags, *flag_groups("predict")], predict, arguments)


if __name__ == "__main__":
    main()
