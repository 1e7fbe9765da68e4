import json
from pathlib import Path

import pytest

from pointcore.training import train as runner
from pointcore.training.run_folder import Progress
from tests.helpers import fails, write_shapes
from tools import evaluate, table
from tools.paper_tables import TABLES


@pytest.mark.parametrize("name", TABLES)
def test_each_row_is_another_model_and_is_printed_beside_the_papers(name, monkeypatch, tmp_path, capsys):
    runs = {}

    def train(tasks, run_dir, given, recipe, report):
        runs[run_dir] = recipe | given
        return Progress()

    def score(arguments):
        report = Path(arguments[2].removeprefix("--report="))
        report.parent.mkdir()
        figure = (1 + runs[str(report.parent)]["seed"]) / TABLES[name].scale
        report.write_text(json.dumps({"mean": dict.fromkeys(TABLES[name].figures, figure)}))

    monkeypatch.setattr(runner, "train", train)
    monkeypatch.setattr(evaluate, "main", score)
    table.main(
        [f"--table={name}", "--data=.", "--test_data=.", f"--run_dir={tmp_path}", "--seeds=0,2", "--epochs=3"]
    )
    rows = TABLES[name].rows
    assert len({str(options) for options in runs.values()}) == 2 * len(rows)
    assert {options["epochs"] for options in runs.values()} == {3}
    for line, (row, (_, published)) in zip(
        capsys.readouterr().out.splitlines()[1:], rows.items(), strict=True
    ):
        assert (
            line.startswith(row) and "2.000 ± 1.000" in line and all(str(each) in line for each in published)
        )


@pytest.mark.slow
def test_a_table_is_trained_scored_and_resumed(tmp_path, capsys):
    data = write_shapes(tmp_path / "shapes", ["rod", "disc"])
    brief = ["--epochs=1", "--batch_size=4", "--num_points=32", "--k=4", "--attributes="]
    arguments = ["--table=pcgat_1", f"--data={data}", f"--run_dir={tmp_path}/runs", *brief]
    table.main(arguments)
    first = capsys.readouterr()
    table.main(arguments)
    second = capsys.readouterr()
    assert first.out == second.out and "93.1" in first.out
    assert "Epoch 1/1" in first.err and "Epoch 1/1" not in second.err


def test_a_missing_test_folder_is_named_before_any_training(capsys):
    assert "--test_data" in fails(table, capsys, "--table=gcnma_4", "--data=.")
    assert "absent" in fails(table, capsys, "--table=gcnma_4", "--data=.", "--test_data=absent")
