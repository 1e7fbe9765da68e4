import json

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_array_equal
from scipy.special import softmax

import gcnma
import pcgat
from pcgat import InputError, io
from pcgat.pipeline import LibraryPipeline
from tests.helpers import fails, randomise, sphere
from tools import predict as command

NAMES = ["$ball$", "=box", "é"]


@pytest.fixture(scope="module")
def presets(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("presets"), {"k": 4, "num_points": 32, "channels": 3}
    parts = {
        "category_names": ["Cup", "Ant"],
        "category_parts": [[0, 1], [2, 3, 4]],
        "part_values": [1, 2, 7, 8, 9],
    }
    for name, model in {
        "classes": pcgat.Classifier(3, class_names=NAMES, **options),
        "parts": pcgat.PartSegmenter(5, 2, oversampling=2, **parts, **options),
    }.items():
        randomise(model)
        model.save_to_preset(folder / name)
    return folder


def test_classes_do_not_depend_on_order_place_repeats_or_invalid_rows(presets):
    model, cloud = pcgat.Classifier.from_preset(presets / "classes"), sphere(500) * [1, 2, 3]
    result = pcgat.predict(model, cloud)
    assert sorted(result.probabilities) == NAMES and sum(result.probabilities.values()) == pytest.approx(1)
    assert result.probabilities[result.class_name] == max(result.probabilities.values())
    changed = np.vstack([cloud[::-1], cloud[:9], [[np.nan] * 3]]) * 100 + 1e7
    assert pcgat.predict(model, changed).probabilities == pytest.approx(result.probabilities, abs=1e-5)


@pytest.mark.parametrize("count", [10, 32, 50, 70_000])
def test_every_point_gets_one_of_its_categorys_parts(presets, count):
    result = pcgat.predict(presets / "parts", np.vstack([[[np.nan] * 3], sphere(count)]), "ant")
    assert result.parts[0] == -1 and len(result.parts) == count + 1 and set(result.parts[1:]) <= {2, 3, 4}
    assert (result.confidence[1:] > 0.33).all()


def test_a_cloud_of_the_models_size_gets_the_models_own_answer(presets):
    model, cloud = pcgat.PartSegmenter.from_preset(presets / "parts"), sphere(32)
    logits = model({"points": cloud[None], "category": np.array([1])})[0, :, 2:]
    result = pcgat.predict(model, cloud, 1)
    assert_array_equal(result.parts, 2 + np.argmax(logits, axis=1))
    assert result.confidence == pytest.approx(softmax(logits, axis=1).max(axis=1), abs=1e-4)


def test_no_return_rows_and_strays_change_no_answer(presets):
    cloud = sphere(200) * [1, 2, 3] + [9, 0, 0]
    dirty = np.vstack([cloud, 50 * sphere(3, 1), np.zeros((200, 3))])
    assert pcgat.predict(presets / "classes", dirty) == pcgat.predict(presets / "classes", cloud)
    parts = pcgat.predict(presets / "parts", dirty, "Ant").parts
    assert_array_equal(parts[:200], pcgat.predict(presets / "parts", cloud, "Ant").parts)
    assert (parts[200:203] >= 2).all() and (parts[203:] == -1).all()


@pytest.mark.parametrize("colour_range", [1, 255, 65535, None])
def test_colours_count_the_same_in_any_format(colour_range, tmp_path):
    model = pcgat.Classifier(
        3, k=4, num_points=32, attributes=("red", "green", "blue"), colour_range=colour_range
    )
    top = colour_range or 255
    model.extra_norm.moving_mean.assign([top / 2] * 3)
    model.extra_norm.moving_variance.assign([top**2 / 12] * 3)
    points, colours = sphere(32).round(3), np.random.default_rng(0).integers(0, 256, (32, 3), np.uint8)
    expected = softmax(model(np.hstack([points, colours / 255 * top])[None])[0])
    io.write(tmp_path / "a.laz", io.PointCloud(points, dict(zip("rgb", colours.T, strict=True))))
    for cloud in (tmp_path / "a.laz", np.hstack([points, colours]), np.hstack([points, colours / 255])):
        assert [pcgat.predict(model, cloud).probabilities[name] for name in "012"] == pytest.approx(
            expected, abs=1e-5
        )


def test_a_model_that_is_called_in_a_loop_gets_compiled(presets):
    model = pcgat.Classifier.from_preset(presets / "classes")
    first = pcgat.predict(model, sphere(99)).probabilities
    compiled = [LibraryPipeline(model).jit_compile for _ in range(LibraryPipeline.WORTH_COMPILING)]
    assert not compiled[0] and compiled[-1]
    assert pcgat.predict(model, sphere(99)).probabilities == pytest.approx(first, abs=1e-5)


def test_the_command_classifies_a_folder(presets, tmp_path, capsys):
    io.write(tmp_path / "in" / "a.xyz", io.PointCloud(sphere(100)))
    trimesh.creation.box().export(tmp_path / "in" / "b.obj")
    command.main([f"--model={presets}/classes", f"--input={tmp_path}/in", f"--output={tmp_path}/out.json"])
    stored = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))["files"]
    for line, (path, probabilities) in zip(capsys.readouterr().out.splitlines(), stored.items(), strict=True):
        assert line.startswith(f"{path}: {max(probabilities, key=probabilities.get)} ")
    assert len(stored) == 2


def test_the_command_labels_a_file_and_keeps_what_it_had(presets, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cloud = io.PointCloud(sphere(300) + 5e6, {"part": np.arange(300)})
    io.write("ant.ply", cloud)
    flags = [f"--model={presets}/parts", "--input=ant.ply"]
    command.main([*flags, "--category=Ant", "--preview=parts.png"])
    assert "ant_parts.ply" in capsys.readouterr().out and (tmp_path / "parts.png").stat().st_size > 1000
    labelled = io.read("ant_parts.ply")
    assert_array_equal(labelled.points, cloud.points)
    assert_array_equal(labelled.attributes["part"], range(300))
    assert set(labelled.attributes["predicted_part"]) <= {7, 8, 9}

    assert "Unknown category 'Bee': choose from Cup, Ant" in fails(command, capsys, *flags, "--category=Bee")
    assert "needs a category" in fails(command, capsys, *flags)
    assert "it is the input" in fails(command, capsys, *flags, "--category=Ant", "--output=ant.ply")


@pytest.mark.parametrize(
    ("cloud", "message"), [(np.ones((99, 3)), "1 distinct"), (np.ones((9, 2)), r"\(N, 3\)")]
)
def test_a_cloud_that_is_no_shape(presets, cloud, message):
    with pytest.raises(InputError, match=message):
        pcgat.predict(presets / "classes", cloud)


def test_the_shipped_classifier_knows_a_chair():
    chair = io.read(gcnma.SAMPLE).points
    assert pcgat.predict("pcgat_modelnet10", chair, up_axis="z").class_name == "chair"


def test_the_shipped_segmenter_finds_a_chairs_legs():
    chair, model = io.read(gcnma.SAMPLE).points, pcgat.PartSegmenter.from_preset("pcgat_psb_parts")
    names = np.array(model.part_names)[pcgat.predict(model, chair, "Chair").parts]
    assert (names[chair[:, 2] < -0.55] == "Chair/leg").mean() > 0.8
