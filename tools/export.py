"""Writes a model as a SavedModel for TensorFlow Serving, after checking it against the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pointcore.settings.fields import Settings, setting
from tools import cli


@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """What to export."""

    model: str = setting("gcnma_x4", cli.MODEL_HELP)
    output: str | None = setting(None, "The folder to write, such as serving/1.")


def export(given: cli.Given) -> None:
    flags, _ = cli.split(given, Flags, required=["output"])

    from pointcore.export import saved_model

    saved_model.save(cli.load_model(flags.model)[0], flags.output)
    print(f"Wrote and checked {Path(flags.output).resolve()}")


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, [Flags], export, arguments)


if __name__ == "__main__":
    main()
