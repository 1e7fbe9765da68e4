import inspect
from dataclasses import dataclass

import numpy as np
import pytest

import gcnma
import pcgat
from gcnma import InputError
from pointcore.settings import flags
from pointcore.settings.catalogue import flag_groups, recipe_names
from pointcore.settings.fields import Settings, setting
from pointcore.settings.recipes import read_recipe
from pointcore.tasks import registry
from pointcore.training import loop
from tests.helpers import write_patch_file, write_shapes
from tools import train

every_task = pytest.mark.parametrize("task", registry.tasks(), ids=lambda task: task.name)


@every_task
def test_every_setting_is_a_flag_that_reads_back(task):
    for command, kind in (
        ("train", task.settings),
        ("evaluate", task.evaluation_settings),
        (task.command, task.file_settings),
    ):
        defaults = {name: value for name, value in vars(kind()).items() if name in kind.rules()}
        stated = {name: value for name, value in defaults.items() if value is not None}
        assert flags.parse(flag_groups(command), [flags.as_flag(*pair) for pair in stated.items()]) == stated
        text = "\n".join(map(flags.describe, flag_groups(command))).replace("[no]", "")
        assert all(f"--{name}" in text for name in defaults)


@every_task
def test_a_models_arguments_are_settings_with_the_same_defaults(task):
    from_the_data = {*task.model.label_arguments, "colour_range"} | (
        {"channels"} - set(task.settings.names())
    )
    parameters = inspect.signature(task.model.__init__).parameters
    for name in set(task.model.argument_names()) - from_the_data:
        assert getattr(task.settings(), name) in (None, parameters[name].default), name
        assert f"{name}: " in task.model.__doc__


@pytest.mark.parametrize("package", [gcnma, pcgat])
def test_train_shows_its_keywords(package):
    parameters = inspect.signature(package.train).parameters
    assert parameters["epochs"].annotation is int and parameters["k"].default == 20
    assert "learning_rate: The learning rate" in package.train.__doc__


def test_help_has_the_defaults_tasks_and_recipes(capsys):
    train.main(["--help"])
    text = capsys.readouterr().out
    assert all(word in text for word in ("--epochs=200", "--epochs=250", "segmentation", *recipe_names()))


@pytest.mark.parametrize("name", recipe_names())
def test_a_recipe_holds_only_its_tasks_settings(name):
    values = read_recipe(name)
    settings = registry.task_named(values.pop("task")).settings.exactly(values, name)
    assert settings.batch_size == values["batch_size"]


def test_the_cache_key_follows_the_settings_that_cut_patches():
    usual = gcnma.settings.UpsamplingSettings().cache_key()
    assert (
        gcnma.settings.UpsamplingSettings(epochs=1, noisy_fraction=0, shape_points=[2048]).cache_key()
        == usual
    )
    assert gcnma.settings.UpsamplingSettings(open_fraction=0.5).cache_key() != usual


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run, _: gcnma.train(run, colour=3), "--colour does not apply to --task=upsampling"),
        (lambda run, _: gcnma.train(run, normals=True), "--normals does not apply"),
        (lambda run, _: gcnma.train(run, rotate="false"), "`rotate` must be True or False"),
        (lambda run, _: gcnma.train(run, recipe="pcgat_modelnet10"), "`task` must be one of upsampling"),
        (lambda run, _: pcgat.train(run, class_names=["a"]), "--class_names does not apply"),
        (lambda run, data: gcnma.train(run, data, open_fraction=0.5), "patches that are already cut"),
        (lambda run, data: gcnma.train(run, data, anchored_fraction=0.5), "a model without `anchors`"),
        (lambda run, _: gcnma.train(run, "shapes\n--epochs=1"), "`data` must be one line"),
        (lambda run, _: gcnma.upsample_folder(".", run, colour=3), "--colour does not apply"),
    ],
)
def test_a_setting_that_would_be_ignored_or_misread_is_refused(call, message, tmp_path):
    with pytest.raises(InputError, match=message):
        call(tmp_path / "run", write_patch_file(tmp_path / "patches.h5"))
    assert not (tmp_path / "run").exists()


def test_a_new_task_and_its_flag_need_no_edit_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    monkeypatch.setitem(Settings.groups, "train", flag_groups("train"))
    classification = type(registry.task_named("classification"))

    @dataclass(frozen=True, kw_only=True)
    class SpeciesSettings(classification.settings, command="train"):
        """Tree species."""

        crown: float = setting(0.5, "The share of the height to keep.", most=1)

    class SpeciesClassifier(pcgat.Classifier):
        task = "species"

    @registry.register_task
    class Species(classification):
        name, model, settings = "species", SpeciesClassifier, SpeciesSettings

    monkeypatch.setattr(
        loop, "fit", lambda model, plan, run, _: model.save_to_preset(run.best) or loop.Progress()
    )
    data = write_shapes(tmp_path / "data", ["rod", "disc"])
    train.main(
        [
            "--task=species",
            "--crown=0.25",
            "--k=4",
            "--num_points=16",
            f"--data={data}",
            f"--run_dir={tmp_path}/run",
        ]
    )
    assert "--crown=0.25" in (tmp_path / "run" / "flags.cfg").read_text()
    assert pcgat.predict(tmp_path / "run", np.random.default_rng(0).random((50, 3))).class_name in (
        "disc",
        "rod",
    )
