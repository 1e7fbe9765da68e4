"""Trains and scores every row of a paper's table, and prints them beside the published figures.

The same command resumes. It also takes the flags of tools.train, such as --epochs, for all the rows.
"""

import contextlib
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from absl import flags

from pointcore.training.settings import flag_text
from tools import cli, display, evaluate, train, train_flags
from tools.paper_tables import TABLES, Table

FLAGS = flags.FlagValues()
flags.DEFINE_enum("table", None, list(TABLES), f"One of {', '.join(TABLES)}.", FLAGS)
flags.DEFINE_string("data", None, "What to train on.", FLAGS)
flags.DEFINE_string("test_data", None, "What to score on (default: --data, for pcgat).", FLAGS)
flags.DEFINE_string("run_dir", "runs/tables", "Gets a run folder for each row. Tables share rows.", FLAGS)
cli.define_list(int, "seeds", None, "Trains each row with each, such as 0,1 (default: 0).", FLAGS)
train_flags.define(FLAGS)


def run_table() -> None:
    for name in ("table", "data", "run_dir"):
        cli.require(FLAGS, name)
    table = TABLES[FLAGS.table]
    if table.upsamples:
        cli.require(FLAGS, "test_data")
    cli.refuse(FLAGS, ["seed"], "a table, which takes --seeds")
    test_data = Path(FLAGS.test_data or FLAGS.data)
    test_data.stat()  # A wrong path must not wait for the first row's training.

    rows = []
    for name, (overrides, published) in table.rows.items():
        with contextlib.redirect_stdout(sys.stderr):
            print(f"Row: {name}")
            scores = [_score(table, overrides, seed, test_data) for seed in FLAGS.seeds or [0]]
        cells = {}
        for column, figure in enumerate(table.figures):
            values = [table.scale * score[figure] for score in scores]
            spread = f" ± {(max(values) - min(values)) / 2:.3f}" if len(values) > 1 else ""
            cells[figure] = f"{mean(values):.3f}{spread}"
            cells[f"paper's {figure}"] = str(published[column]) if published else "-"
        rows.append((name, cells))
    display.show_table(FLAGS.table, rows)


def _score(table: Table, overrides: str, seed: int, test_data: Path) -> dict[str, float]:
    """A finished run trains no further, so this only scores it again."""
    words = re.findall(r"\w+", f"{table.recipe} {table.shared} {overrides} seed {seed}")
    run = Path(FLAGS.run_dir, "-".join(words))
    given = train_flags.given(FLAGS, train_flags.SHARED + train_flags.UPSAMPLING + train_flags.LABELLING)
    chosen = [f"--{name}={flag_text(value)}" for name, value in given.items()]
    fixed = [*overrides.split(), f"--seed={seed}", f"--data={FLAGS.data}", f"--run_dir={run}"]
    train.main([f"--recipe={table.recipe}", *table.shared.split(), *chosen, *fixed])
    picture = [] if table.upsamples else [f"--preview={run}/confusion.png"]
    evaluate.main([f"--model={run}", f"--data={test_data}", f"--report={run}/scores.json", *picture])
    return json.loads((run / "scores.json").read_text(encoding="utf-8"))["mean"]


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, run_table, arguments)


if __name__ == "__main__":
    main()
