import json
import re
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcgat
from pcgat import InputError
from pointcore.backend.weights import dropout_states, named_weights, reseed
from pointcore.training import loop
from pointcore.training.run_folder import RunFolder
from tests.helpers import STRETCHES, write_shapes
from tools import evaluate, train

SMALL = ["--k=4", "--num_points=32", "--batch_size=8", "--epochs=2", "--steps_per_epoch=30", "--stretch=1"]
SMALL += ["--nogafm"]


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
    monkeypatch.setattr(loop, "fit", lambda model, *_: model)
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
        loop, "fit", lambda model, plan, *_: seen.append((model, plan.settings)) or loop.Progress()
    )
    train.main([f"--recipe={recipe}", f"--data={classified[0]}", f"--run_dir={tmp_path}/a"])
    pcgat.train(tmp_path / "b", classified[0], recipe=recipe)
    pcgat.train(tmp_path / "c", classified[0], seen[0][0].task, train_on_all=True)
    assert len({(tmp_path / name / "flags.cfg").read_text() for name in "abc"}) == 1
    model, settings = seen[0]
    assert (settings.learning_rate, settings.batch_size, settings.epochs) == (1e-3, 32, 250)
    assert (model.k, model.num_points) == (20, points)


def test_training_on_all_shapes_keeps_the_last_epoch(classified, tmp_path):
    run = shutil.copytree(classified[1], tmp_path / "run")
    (run / "flags.cfg").write_text(
        (run / "flags.cfg").read_text().replace("train_on_all=false", "train_on_all=true")
    )
    with h5py.File(run / "last" / "weights.h5", "r+") as file:
        file["progress/best_score"][()] = 2
    train.main([f"--flagfile={run}/flags.cfg", f"--run_dir={run}", "--epochs=3"])
    best, last = (pcgat.Classifier.from_preset(run / name).fingerprint() for name in ("best", "last"))
    assert best == last != pcgat.Classifier.from_preset(classified[1] / "last").fingerprint()
    assert len(pcgat.data.describe(classified[0]).with_all_for_training().shapes("train")) == 16


def test_only_the_last_epochs_mix_point_counts(classified, tmp_path, monkeypatch):
    plans = []
    monkeypatch.setattr(loop, "fit", lambda model, plan, *_: plans.append(plan))
    options = {"k": 4, "num_points": 50, "fewest_points": 16, "epochs": 5, "mixed_epochs": 2}
    pcgat.train(tmp_path, classified[0], "segmentation", **options)

    def counts(epoch, start):
        batches = replace(plans[0].training, sizes=plans[0].sizes_in(epoch)).from_step(2, 0, start, 4)
        return [(inputs["points"].shape[1], parts.shape[1]) for inputs, parts in batches]

    assert counts(2, 0) == [(16, 16)] * 4
    assert counts(3, 1) == [(25, 25), (16, 16), (50, 50), (25, 25)]


def test_a_run_from_before_revisions_resumes_with_its_own_layers(classified, tmp_path, capsys):
    arguments = ["--task=classification", f"--data={classified[0]}", f"--run_dir={tmp_path}", *SMALL]
    arguments += ["--steps_per_epoch=1"]
    train.main([*arguments, "--revision=1"])
    for path in (tmp_path / "flags.cfg", *tmp_path.glob("*/config.json")):
        lines = path.read_text().splitlines()
        path.write_text("\n".join(line for line in lines if not re.match(r"\W*revision\b", line)))
    assert pcgat.Classifier.from_preset(tmp_path).revision == 1
    train.main([f"--flagfile={tmp_path}/flags.cfg", f"--run_dir={tmp_path}"])
    assert "Resuming from step 2" in capsys.readouterr().out


def test_a_fine_tuning_run_resumes_after_its_parent_has_changed(classified, tmp_path, capsys):
    parent = shutil.copytree(classified[1] / "best", tmp_path / "parent")
    options = {"init": parent, "epochs": 1, "steps_per_epoch": 1, "batch_size": 2}
    pcgat.train(tmp_path / "run", classified[0], **options)
    pcgat.Classifier(2, channels=3, revision=1).save_to_preset(parent)
    pcgat.train(tmp_path / "run", classified[0], **options)
    assert "Resuming from step 1" in capsys.readouterr().out


def test_the_segmenters_recipe_fine_tunes_a_model_without_moments(classified, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "fit", lambda model, *_: model)
    pcgat.PartSegmenter(2, channels=3, revision=1).save_to_preset(tmp_path / "parent")
    model = pcgat.train(tmp_path / "run", classified[0], recipe="pcgat_psb_parts", init=tmp_path / "parent")
    assert (model.revision, model.moments, model.align) == (1, False, True)


def test_dropout_follows_from_the_seed_and_the_step():
    model, features = pcgat.Classifier(2, channels=3), np.ones((1, 1, 64), np.float32)
    masks = [
        reseed(dropout_states(model), 0, step) or model.drop(features, training=True).numpy()
        for step in (5, 6, 5)
    ]
    assert (masks[0] == masks[2]).all() and (masks[0] != masks[1]).any()


@pytest.mark.slow
def test_a_stopped_run_with_dropout_and_averaging_ends_as_an_unbroken_one(classified, tmp_path, monkeypatch):
    save = RunFolder.save_checkpoint

    def save_and_die(run, model, progress):
        save(run, model, progress)
        raise SystemExit

    arguments = [f"--flagfile={classified[1]}/flags.cfg", f"--run_dir={tmp_path}", "--checkpoint_every=17"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(RunFolder, "save_checkpoint", save_and_die)
        train.main(arguments)
    train.main(arguments)
    models = (pcgat.Classifier.from_preset(run / "last") for run in (tmp_path, classified[1]))
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        assert_array_equal(ours, theirs)
