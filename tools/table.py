"""Trains and scores every row of a paper's table, and prints them beside the published figures.

The same command resumes. It also takes the flags of tools.train, such as --epochs, for all the rows.
"""

import contextlib
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from pointcore.messages.tables import table as as_lines
from pointcore.settings.catalogue import flag_groups
from pointcore.settings.fields import Settings, refuse, setting
from pointcore.settings.flags import as_flag
from pointcore.settings.training import RunSettings
from tools import cli, evaluate, train
from tools.paper_tables import TABLES, Table


@dataclass(frozen=True, kw_only=True)
class Flags(Settings):
    """Which table, and on what."""

    table: str | None = setting(None, "The paper and its table.", choices=tuple(TABLES))
    data: str | None = setting(None, "What to train on.")
    test_data: str | None = setting(None, "What to score on. For pcgat, by default --data.")
    run_dir: str = setting("runs/tables", "Gets a run folder for each row. Tables share rows.")
    seeds: Sequence[int] = setting((0,), "Trains each row with each, such as 0,1.")


def run_table(given: cli.Given) -> None:
    flags, others = cli.split(given, Flags, required=["table", "data"])
    table = TABLES[flags.table]
    cli.split(given, Flags, required=["test_data"] * table.upsamples)
    refuse(others.keys() & {"seed"}, "a table, which takes --seeds")
    chosen = [f"--data={flags.data}", *(as_flag(name, value) for name, value in others.items())]
    test_data = Path(flags.test_data or flags.data)
    test_data.stat()  # A wrong path must not wait for the first row's training.

    rows = []
    for name, (overrides, published) in table.rows.items():
        with contextlib.redirect_stdout(sys.stderr):
            print(f"Row: {name}")
            scores = [
                _score(table, overrides, seed, chosen, flags.run_dir, test_data)
                for seed in flags.seeds or [0]
            ]
        cells = {}
        for column, figure in enumerate(table.figures):
            values = [table.scale * score[figure] for score in scores]
            spread = f" ± {(max(values) - min(values)) / 2:.3f}" if len(values) > 1 else ""
            cells[figure] = f"{mean(values):.3f}{spread}"
            cells[f"paper's {figure}"] = str(published[column]) if published else "-"
        rows.append((name, cells))
    print(*as_lines(flags.table, rows), sep="\n")


def _score(
    table: Table, overrides: str, seed: int, chosen: list[str], run_dir: str, test_data: Path
) -> dict[str, float]:
    """A finished run trains no further, so this only scores it again."""
    words = re.findall(r"\w+", f"{table.recipe} {table.shared} {overrides} seed {seed}")
    run = Path(run_dir, "-".join(words))
    fixed = [*overrides.split(), f"--seed={seed}", f"--run_dir={run}"]
    train.main([f"--recipe={table.recipe}", *table.shared.split(), *chosen, *fixed])
    picture = [] if table.upsamples else [f"--preview={run}/confusion.png"]
    evaluate.main([f"--model={run}", f"--data={test_data}", f"--report={run}/scores.json", *picture])
    return json.loads((run / "scores.json").read_text(encoding="utf-8"))["mean"]


def main(arguments: Sequence[str] | None = None) -> None:
    groups = [group for group in flag_groups("train") if group is not RunSettings]
    cli.run(__doc__, [Flags, *groups], run_table, arguments)


if __name__ == "__main__":
    main()
