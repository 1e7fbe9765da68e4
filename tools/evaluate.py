"""Scores a model on a data set."""

from collections.abc import Sequence
from dataclasses import dataclass

from pointcore.files import atomic
from pointcore.settings.catalogue import flag_groups
from pointcore.settings.fields import Settings, setting
from tools import cli


@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """What to score."""

    model: str = setting("gcnma_x4", cli.MODEL_HELP)
    data: str | None = setting(
        None, "The data set, recognised by its files. Empty is pcgat's generated shapes."
    )
    report: str | None = setting(None, "A JSON file to write the figures to, unscaled.")


def evaluate(given: cli.Given) -> None:
    from pointcore.files import outputs

    flags, others = cli.split(given, Flags, required=["data"])
    if flags.report:
        outputs.check(flags.report, outputs.report_with("mean", "a report of figures"))
    model, task = cli.load_model(flags.model)
    settings = task.evaluation_settings.exactly(others, f"a model for {task.name}")
    scores = task.evaluate(model, flags.data, settings)
    print(*scores.lines, sep="\n")
    if flags.report:
        atomic.write_json(flags.report, {"format_version": 1, **scores.figures})


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, [Flags, *flag_groups("evaluate")], evaluate, arguments)


if __name__ == "__main__":
    main()
