import json

import numpy as np
import pytest
import trimesh

import gcnma
from gcnma.evaluation.shapes import evaluate_method, score
from tests.gcnma.upsampling.test_scan_lines import AROUND, seen
from tools import evaluate


def test_the_four_figures_by_hand():
    truth = np.array([[2.0, 0, 0], [-2, 0, 0], [0, 2, 0], [0, -2, 0]])
    slab = trimesh.creation.box((10, 10, 2)).apply_translation((0, 0, -1))
    lifted = score(np.add(truth, (0, 0, 0.2)), truth, slab)
    assert lifted == pytest.approx({"cd": 0, "hd": 0, "p2f": 0.2, "cd_shared": 0.02})
    halved = score(truth[:2], truth, slab)
    assert halved == pytest.approx({"cd": 1, "hd": 2, "p2f": 0, "cd_shared": 1})


def test_repeating_the_input_gives_the_known_figures(real_data):
    result = evaluate_method(real_data / "pugan", lambda points: np.repeat(points, 4, 0), None, 4, False)
    expected = {"cd": 0.521e-3, "hd": 2.628e-3, "p2f": 0, "cd_shared": 0.505e-3}
    assert len(result.shapes) == 21 and result.mean == pytest.approx(expected, abs=1e-6)


def test_the_shipped_model_keeps_its_accuracy(real_data):
    mean = gcnma.evaluate(real_data / "pugan").mean
    assert mean["cd"] <= 0.223e-3 and mean["hd"] <= 1.45e-3 and mean["p2f"] <= 0.62e-3


def test_a_folder_with_nothing_to_score_is_refused(tmp_path):
    with pytest.raises(gcnma.InputError, match="no scans, and is not a test folder"):
        gcnma.evaluate(tmp_path)


def test_scans_are_scored_by_thinning_them(tmp_path, capsys):
    plan = np.random.default_rng(0).uniform(0, 40, (3000, 2))
    ground = np.column_stack([plan, np.sin(plan[:, 0] / 3)])
    gcnma.io.write(tmp_path / "tile.las", gcnma.io.PointCloud(ground, {"classification": np.full(3000, 2)}))
    rings = {"ring": np.repeat(np.arange(33), 600)}
    gcnma.io.write(
        tmp_path / "sweep.ply", gcnma.io.PointCloud(seen(AROUND, np.arange(33) * 0.75 - 18), rings)
    )
    evaluate.main([f"--data={tmp_path}", f"--report={tmp_path}/scores.json"])
    tile, sweep = map(
        json.loads((tmp_path / "scores.json").read_text())["shapes"].get, ["tile.las", "sweep.ply"]
    )
    assert (
        tile["chamfer"] < tile["chamfer_baseline"] and tile["ground_rmse"] < 0.03 and "gap_left" not in tile
    )
    assert sweep["gap_left"] < 0.2 and sweep["wrong"] < sweep["wrong_baseline"] > 0
    assert "ground_rmse" in capsys.readouterr().out
