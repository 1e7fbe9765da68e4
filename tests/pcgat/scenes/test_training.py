from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import pcgat
from pcgat import InputError, io
from pcgat.scenes.labelled import LabelledScan
from pcgat.scenes.objective import PartialCrossEntropy
from pcgat.settings import SceneSettings
from pointcore.tasks.registry import task_named
from tests.helpers import normal, town
from tools import train

TOWN = town()
TRUE = TOWN.attributes["classification"]
SMALL = {"block_size": 256, "channels": 4, "k": 4}


def written(path, codes, **attributes):
    io.write(path, replace(TOWN, attributes={"classification": codes.astype(np.uint8), **attributes}))
    return path


def plan(data, **settings):
    return task_named("scenes").plan_training(data, SceneSettings(**SMALL | settings), None)


def truths(examples, count=30):
    return np.concatenate([examples.make(n, np.random.default_rng(n))[1] for n in range(count)])


def test_by_default_each_code_is_a_class_and_the_voxels_follow_the_density(tmp_path):
    settings = plan(written(tmp_path / "a.laz", np.where(np.arange(len(TRUE)) < 50, 0, TRUE))).settings
    assert settings.classes == ("ground:2", "high_vegetation:5", "building:6") and settings.voxel_size == 1
    io.write(tmp_path / "room.ply", io.PointCloud((TOWN.points - TOWN.points[0]) / 16, {"label": TRUE - 2}))
    settings = plan(tmp_path / "room.ply").settings
    assert settings.classes == ("0", "3", "4") and settings.voxel_size == 0.062


def test_no_label_is_in_both_splits(tmp_path):
    is_held_out = LabelledScan.read(written(tmp_path / "a.laz", TRUE), (), SceneSettings()).is_held_out(1)
    found = plan(written(tmp_path / "a.laz", np.where(is_held_out, 6, 2)), least_density=0.5)
    assert 0.08 < is_held_out.mean() < 0.2
    assert truths(found.training).any(axis=0).tolist() == [True, False]
    assert truths(found.validation).any(axis=0).tolist() == [False, True]


def test_a_rare_class_gets_more_than_its_share(tmp_path):
    is_rare = np.linalg.norm(TOWN.points[:, :2] % 30 - 20, axis=1) < 1.5
    found = plan(written(tmp_path / "a.laz", np.where(is_rare, 9, 2)))
    assert truths(found.training, 100)[:, 1].mean() > 3 * is_rare.mean()


def test_classes_are_merged_ignored_and_dropped_and_the_unclassified_may_be_what_a_file_lacks(tmp_path):
    written(tmp_path / "north.laz", np.where(TRUE == 5, 1, TRUE))
    classes = ["land:2+6", "tree:5", "other:1"]
    kinds = {tuple(row) for row in truths(plan(tmp_path, classes=classes).training)} - {(0, 0, 0)}
    assert kinds == {(1, 0, 0), (0, 1, 1)}
    counts = [
        np.unique(LabelledScan.read(tmp_path / "north.laz", (), SceneSettings(**settings)).codes).tolist()
        for settings in ({"ignore": ["n*:1", "south.laz:2"]}, {"ignore": ["6"], "drop": [1]})
    ]
    assert counts == [[-1, 2, 6], [-1, 2]]


def test_made_up_relief_moves_points_up_and_down_alone(tmp_path):
    data, slopes = written(tmp_path / "a.laz", TRUE), []
    for fraction in (0, 1):
        examples = plan(data, relief_fraction=fraction).training
        blocks = [examples.make(0, np.random.default_rng(n)) for n in range(20)]
        assert all(np.isfinite(each["voxels"]).all() and abs(each["points"]).max() < 1 for each, _ in blocks)
        heights = [each["voxels"][each["owners"][truth[:, 0] == 1], 2] for each, truth in blocks]
        slopes.append(np.median([np.ptp(each) for each in heights if len(each)]))
    assert slopes[1] > 3 * slopes[0]


def test_the_loss_is_minus_the_log_of_the_allowed_classes_probability():
    logits, allowed = normal(1, 3, 3), np.uint8([[[0, 1, 0], [1, 0, 1], [0, 0, 0]]])
    expected = -np.log((softmax(logits, -1) * allowed).sum(-1)[0, :2]).mean()
    assert_allclose(PartialCrossEntropy()(allowed, logits), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": ["ground", "tree"]}, "a name and its codes"),
        ({"classes": ["a:2", "b:2+5"]}, "the code 2 twice"),
        ({"classes": ["a:2", "b:40"]}, "under two of the classes"),
        ({"ignore": ["5", "6"]}, "from 2 to 256 classes, not 1"),
        ({"ignore": ["water"]}, "neither a code"),
        ({"block_size": 1000}, "multiple of 256"),
    ],
)
def test_bad_settings_are_named(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        plan(written(tmp_path / "a.laz", TRUE), **settings)


@pytest.mark.slow
def test_one_file_teaches_the_preset_other_classes_from_an_attribute(tmp_path):
    is_road = (TRUE == 2) & (TOWN.points[:, 1] % 10 < 3)
    data = written(
        tmp_path / "a.laz",
        np.where(is_road, 11, TRUE),
        intensity=np.where(is_road, 300, 900).astype(np.uint16),
    )
    flags = [
        "--classes=field:2,road:11,object:6+5",
        "--attributes=intensity",
        "--block_size=256",
        "--epochs=1",
    ]
    train.main(
        [
            "--init=pcgat_airborne",
            f"--data={data}",
            f"--run_dir={tmp_path}/run",
            "--steps_per_epoch=150",
            *flags,
        ]
    )
    result = pcgat.evaluate(data, tmp_path / "run", "validation")
    assert result.labels == ["field", "road", "object"] and result.mean["miou"] > 0.85
    assert result.confusion.sum() < 0.2 * len(TOWN)
