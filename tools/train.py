"""Trains a model into a run folder. The same command resumes a stopped run.

Settings that are not given take the paper's values; the run's flags.cfg lists them all.
"""

import functools
import os
import sys
from collections.abc import Sequence

from pointcore.settings.catalogue import flag_groups
from pointcore.settings.recipes import read_recipe
from pointcore.settings.training import RunSettings
from pointcore.training.cluster import WorkerLost, has_cluster
from tools import cli, environment


def train(given: cli.Given, typed: Sequence[str]) -> None:
    """Flags from a flagfile count as a recipe's do, so only the `typed` ones are refused if they are idle."""
    flags, _ = cli.split(given, RunSettings)
    recipe = read_recipe(flags.recipe) | given
    names = {argument.lstrip("-").partition("=")[0] for argument in typed} - {"recipe", "run_dir"}
    own = {name: value for name, value in given.items() if {name, f"no{name}"} & names}

    environment.reuse_memory()
    if has_cluster():
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
        print("Joining the workers of TF_CONFIG", file=sys.stderr, flush=True)

    from pointcore.tasks.registry import load_tasks, tasks
    from pointcore.training import train as runner

    load_tasks()
    try:
        progress = runner.train(
            tasks(), flags.run_dir, own, recipe, report=functools.partial(print, flush=True)
        )
    except WorkerLost:
        print("Another worker has stopped. Waiting for it to be started again.", file=sys.stderr, flush=True)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    print(f"Finished at step {progress.step}. Use the best model with --model={flags.run_dir}")


def main(arguments: Sequence[str] | None = None) -> None:
    typed = sys.argv[1:] if arguments is None else arguments
    cli.run(__doc__, flag_groups("train"), functools.partial(train, typed=typed), typed)


if __name__ == "__main__":
    main()
