"""What the commands over files share: any model's task, run on a file or a folder."""

from typing import Any

from pointcore.messages.errors import InputError
from tools import cli, environment


def process(command: str, model_name: str, input: Any, output: Any, given: cli.Given) -> None:
    environment.keep_compiled_programs()

    from pointcore.files.runner import run_files

    model, task = cli.load_model(model_name, command)
    settings = task.file_settings.exactly(given, f"a model for {task.name}")
    outcomes = run_files(model, input, output, settings, True, _show)
    if refused := sum(isinstance(outcome, InputError) for _, outcome in outcomes):
        raise InputError(f"{refused} of the {len(outcomes)} files in {input} could not be done.")


def _show(outcome: Any) -> None:
    if isinstance(outcome, InputError):
        cli.show_error(str(outcome))
    else:
        print(*outcome.lines(), sep="\n", flush=True)
