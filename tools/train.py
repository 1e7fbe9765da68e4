"""Trains a model into a run folder. The same command resumes a stopped run.

Settings that are not given take the paper's values; the run's flags.cfg lists them all.
"""

import functools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from pointcore.errors import one_of
from pointcore.training.cluster import WorkerLost, has_cluster
from tools import cli, environment, train_flags

RECIPES = Path(__file__).parent / "configs"
TASKS = ["upsampling", "classification", "segmentation"]

FLAGS = flags.FlagValues()
flags.DEFINE_enum("task", TASKS[0], TASKS, "What to train.", FLAGS)
flags.DEFINE_string(
    "recipe", None, "A packaged flagfile, such as gcnma_pu1k. Other flags override it.", FLAGS
)
flags.DEFINE_string("data", "", "A data set, recognised by its files (default: generated shapes).", FLAGS)
flags.DEFINE_string("run_dir", "runs/default", "The run folder.", FLAGS)
train_flags.define(FLAGS)


def train() -> None:
    cli.require(FLAGS, "run_dir")
    own, other = train_flags.UPSAMPLING, train_flags.LABELLING
    if FLAGS.task != "upsampling":
        own, other = other, own
    cli.refuse(FLAGS, (name for name, _, _ in other), f"--task={FLAGS.task}")
    options = train_flags.given(FLAGS, train_flags.SHARED + own)
    options["report"] = functools.partial(print, flush=True)

    environment.reuse_memory()
    if has_cluster():
        os.environ["TF_USE_LEGACY_KERAS"] = "1"
        print("Joining the workers of TF_CONFIG", file=sys.stderr, flush=True)
    try:
        progress = _train_task(options)
    except WorkerLost:
        print("Another worker has stopped. Waiting for it to be started again.", file=sys.stderr, flush=True)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    print(f"Finished at step {progress.step}. Use the best model with --model={FLAGS.run_dir}")


def _train_task(options: dict[str, Any]) -> Any:
    if FLAGS.task == "upsampling":
        import gcnma

        return gcnma.train(FLAGS.run_dir, FLAGS.data, **options)
    import pcgat

    return pcgat.train(FLAGS.run_dir, FLAGS.data, FLAGS.task, **options)


def _with_recipe(arguments: list[str]) -> list[str]:
    """Puts the recipe's flagfile first, so that every other flag overrides it."""
    FLAGS(["", *arguments])
    if FLAGS.recipe is None:
        return arguments
    recipes = sorted(path.stem for path in RECIPES.glob("*.cfg"))
    return [f"--flagfile={RECIPES / one_of('recipe', FLAGS.recipe, recipes)}.cfg", *arguments]


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, train, arguments, _with_recipe)


if __name__ == "__main__":
    main()
