import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcgat
from pcgat import InputError, io
from pointcore.backend import named_weights
from pointcore.training import loop
from tests.helpers import sphere
from tools import evaluate, train

SMALL = ["--k=4", "--num_points=32", "--batch_size=8", "--epochs=2", "--steps_per_epoch=30", "--stretch=1"]
STRETCHES = {"$ball$": [1, 1, 1], "rod": [1, 0.1, 0.1], "disc": [1, 1, 0.1]}


def write_shapes(root, names):
    for name in names:
        for number in range(10):
            points = sphere(60, number) * STRETCHES[name]
            cloud = io.PointCloud(points, {"label": 5 * (points[:, 0] > 0).astype(np.uint8)})
            io.write(root / name / ("test" if number > 7 else "train") / f"{number}.ply", cloud)
    return root


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    data, run = (
        write_shapes(tmp_path_factory.mktemp("data"), ["$ball$", "rod"]),
        tmp_path_factory.mktemp("run"),
    )
    train.main(
        ["--task=classification", f"--data={data}", f"--run_dir={run}", "--weight_averaging=0.5", *SMALL]
    )
    return data, run


def figures(data, run, folder):
    evaluate.main(
        [f"--model={run}", f"--data={data}", f"--report={folder}/a.json", f"--preview={folder}/a.png"]
    )
    assert (folder / "a.png").stat().st_size > 1000
    return json.loads((folder / "a.json").read_text())


def test_a_classifier_learns_and_is_scored_by_class(classified, tmp_path, capsys):
    report = figures(*classified, tmp_path)
    assert report["mean"] == {"overall_accuracy": 1, "mean_class_accuracy": 1}
    assert (report["labels"], report["confusion"]) == (["$ball$", "rod"], [[2, 0], [0, 2]])
    assert ["rod", "2", "100.0%"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_its_own_flags_resume_a_run(classified, capsys):
    train.main([f"--flagfile={classified[1]}/flags.cfg", f"--run_dir={classified[1]}"])
    assert "Resuming from step 60" in capsys.readouterr().out


def test_classes_are_matched_by_name(classified, tmp_path):
    assert pcgat.evaluate(write_shapes(tmp_path, ["rod"]), classified[1]).confusion.tolist() == [
        [0, 0],
        [0, 2],
    ]
    with pytest.raises(InputError, match=r"8\.ply has the category 'disc'"):
        pcgat.evaluate(write_shapes(tmp_path, ["disc"]), classified[1])


def test_fine_tuning_keeps_all_but_the_last_layer(classified, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "train", lambda task, *_: task.model)
    model = pcgat.train(tmp_path / "run", write_shapes(tmp_path / "data", STRETCHES), init=classified[1])
    assert (model.class_names, model.k, model.num_points) == (("$ball$", "disc", "rod"), 4, 32)
    parent = dict(named_weights(pcgat.Classifier.from_preset(classified[1])))
    for name, weight in named_weights(model):
        if not name.startswith("logits"):
            assert_array_equal(weight.numpy(), parent[name].numpy())
    with pytest.raises(InputError, match="keep its architecture"):
        pcgat.train(tmp_path / "run", tmp_path / "data", init=classified[1], effm=False)


def test_a_segmenter_learns_from_padded_clouds(tmp_path):
    data = write_shapes(tmp_path / "data", ["rod", "disc"])
    train.main(
        ["--task=segmentation", f"--data={data}", f"--run_dir={tmp_path}/run", *SMALL, "--num_points=64"]
    )
    report = figures(data, tmp_path / "run", tmp_path)
    assert report["labels"] == ["disc/0", "disc/5", "rod/0", "rod/5"] and np.sum(report["confusion"]) == 240
    assert report["mean"]["instance_miou"] > 0.75


@pytest.mark.parametrize(("recipe", "points"), [("pcgat_modelnet40", 1024), ("pcgat_shapenetpart", 2048)])
def test_the_papers_recipes_are_the_defaults(classified, recipe, points, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        loop, "train", lambda task, settings, *_: seen.append((task, settings)) or loop.Progress()
    )
    train.main([f"--recipe={recipe}", f"--data={classified[0]}"])
    pcgat.train(tmp_path, classified[0], seen[0][0].flags["task"])
    (task, settings), (default_task, default_settings) = seen
    assert (task.flags, settings) == (default_task.flags, default_settings)
    assert (settings.learning_rate, settings.batch_size, settings.epochs) == (1e-3, 32, 250)
    assert (task.model.k, task.model.num_points) == (20, points)
