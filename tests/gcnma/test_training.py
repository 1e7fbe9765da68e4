import shutil
import signal

import filelock
import h5py
import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gcnma
from gcnma import GCNMA, InputError
from tests.helpers import TINY, write_patch_file
from tools import train as command

OPTIONS = TINY | {"batch_size": 2, "epochs": 2, "steps_per_epoch": 5, "checkpoint_every": 2}
OPTIONS |= {"learning_rate": 0.01, "schedule": "cosine", "weight_decay": 0.01, "clip_norm": 1.0}
OPTIONS |= {"multi_head_attention": False, "fem_channel_attention": False, "dilations": [1]}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_patch_file(tmp_path_factory.mktemp("data") / "patches.h5", count=40)


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    run, lines = tmp_path_factory.mktemp("run"), []
    gcnma.train(run, data, report=lines.append, **OPTIONS)
    return run, lines


def assert_same_weights(preset, other):
    for ours, theirs in zip(*(GCNMA.from_preset(p).get_weights() for p in (preset, other)), strict=True):
        assert_array_equal(ours, theirs)


def test_a_run_folder(finished):
    run, lines = finished
    losses = [float(line.split("loss ")[1].split(",")[0]) for line in lines]
    assert len(losses) == 2 and losses[1] < losses[0]
    assert_same_weights(run, run / "last")
    assert GCNMA.from_preset(run).patch_size == 16
    assert {"--k=4", "--mask=curve", "--patch_size=16"} <= set((run / "flags.cfg").read_text().splitlines())
    for split, tag in (("train", "loss"), ("validation", "chamfer"), ("validation", "upsampled_VERTEX")):
        events = EventAccumulator(str(run / "logs" / split)).Reload()
        assert [event.step for event in events.Tensors(tag)] == [5, 10]
    assert imread(run / "curves.png").std() > 0.01


def test_sigterm_saves_and_the_resumed_run_ends_as_an_unbroken_one(data, finished, tmp_path, capsys):
    options = OPTIONS | {"checkpoint_every": 100}
    with pytest.raises(KeyboardInterrupt):
        gcnma.train(tmp_path, data, report=lambda _: signal.raise_signal(signal.SIGTERM), **options)
    (tmp_path / "last" / ".partial-left-by-a-kill.h5").touch()
    command.main([f"--flagfile={tmp_path}/flags.cfg", f"--run_dir={tmp_path}"])
    assert "Resuming from step 5\n" in capsys.readouterr().out
    assert_same_weights(tmp_path / "last", finished[0] / "last")
    assert not list(tmp_path.rglob(".partial*"))


def test_a_worse_epoch_does_not_replace_the_best(data, finished, tmp_path):
    run = shutil.copytree(finished[0], tmp_path / "run")
    with h5py.File(run / "last" / "weights.h5", "r+") as file:
        file["progress/best_score"][()] = 0
    assert gcnma.train(run, data, **OPTIONS | {"epochs": 3}).step == 15
    assert_same_weights(run, finished[0])


def test_a_folder_in_use_is_left_alone(data, finished, tmp_path):
    run, flags = finished[0], (finished[0] / "flags.cfg").read_text()
    with pytest.raises(InputError, match="--k=4, not 5"):
        gcnma.train(run, data, **OPTIONS | {"k": 5})
    with filelock.FileLock(run / ".lock"), pytest.raises(InputError, match="Another run"):
        gcnma.train(run, data, **OPTIONS)
    assert (run / "flags.cfg").read_text() == flags
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not a run folder"):
        gcnma.train(tmp_path, data, **OPTIONS)


def test_weights_that_are_not_finite_do_not_replace_a_checkpoint(data, tmp_path):
    with pytest.raises(InputError, match="learning_rate"):
        gcnma.train(tmp_path, data, **OPTIONS | {"learning_rate": 1e30, "checkpoint_every": 1})
    assert all(np.isfinite(weight).all() for weight in GCNMA.from_preset(tmp_path / "last").get_weights())


def test_a_broken_patch_is_named(data, tmp_path):
    broken = shutil.copy(data, tmp_path / "broken.h5")
    with h5py.File(broken, "r+") as file:
        file["poisson_64"][30, 5] = np.nan
    with pytest.raises(InputError, match=r"^Patch 30 of .*broken.h5 has points that are not finite.$"):
        gcnma.train(tmp_path / "run", broken, **OPTIONS | {"batch_size": 19})


def test_mixed_precision_trains_and_gives_a_float32_preset(data, tmp_path):
    lines = []
    gcnma.train(
        tmp_path,
        data,
        report=lines.append,
        mixed_precision=True,
        **OPTIONS | {"epochs": 1, "steps_per_epoch": 2},
    )
    assert GCNMA.from_preset(tmp_path).compute_dtype == GCNMA(**TINY).compute_dtype == "float32"
    assert "--mixed_precision=true" in (tmp_path / "flags.cfg").read_text() and "nan" not in lines[0]


def test_a_run_without_its_checkpoint_keeps_its_results(data, finished, tmp_path):
    run = shutil.copytree(finished[0], tmp_path / "run")
    shutil.rmtree(run / "last")
    with pytest.raises(InputError, match=r"no checkpoint in last/.* --init="):
        gcnma.train(run, data, **OPTIONS)
    assert (run / "history.json").read_text() == (finished[0] / "history.json").read_text()
    assert_same_weights(run, finished[0])


def test_a_run_without_its_best_model_gets_one_again(data, finished, tmp_path):
    run = shutil.copytree(finished[0], tmp_path / "run")
    shutil.rmtree(run / "best")
    gcnma.train(run, data, **OPTIONS)
    assert_same_weights(run, run / "last")


def test_a_users_own_flagfile_is_not_taken_for_a_runs(data, tmp_path):
    (tmp_path / "flags.cfg").write_text("--k=4\n")
    with pytest.raises(InputError, match="is not a run's"):
        gcnma.train(tmp_path, data, **OPTIONS)
    assert (tmp_path / "flags.cfg").read_text() == "--k=4\n"
