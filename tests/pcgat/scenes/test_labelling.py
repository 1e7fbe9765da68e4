"""The shipped preset on whole scans."""

from dataclasses import replace

import laspy
import numpy as np
import pyproj
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import pcgat
from pcgat import InputError, io
from tests.helpers import fails, town
from tools import predict

PRESET, FOOT = "pcgat_airborne", 1200 / 3937
TOWN = replace(town(), crs=pyproj.CRS(2154))
TRUE = TOWN.attributes["classification"]


@pytest.fixture(scope="module")
def usual():
    return pcgat.predict(PRESET, TOWN)


@pytest.mark.parametrize(("side", "density"), [(150, 0.3), (90, 4), (30, 60)])
def test_any_density_is_labelled_from_coordinates_alone(side, density):
    scan = town(side, density)
    with pytest.warns(UserWarning, match="taken to be in metres"):
        answer = pcgat.predict(PRESET, scan.points)
    for code in (2, 5, 6):
        assert np.mean(answer.codes[scan.attributes["classification"] == code] == code) > 0.9
    assert_array_equal(np.array([2, 5, 6, 1])[answer.labels], answer.codes)
    assert answer.confidence.min() >= 0.25 and answer.confidence.max() <= 1


def test_a_roof_wider_than_a_block_is_no_ground():
    x, y = np.random.default_rng(0).uniform(0, 200, (2, 60_000))
    on_roof = (abs(x - 100) < 48) & (abs(y - 100) < 48)
    codes = pcgat.predict(PRESET, np.column_stack([x, y, 9 * on_roof]), crs="local").codes
    assert np.mean(codes == np.where(on_roof, 6, 2)) > 0.99


def test_shuffling_only_shuffles_and_invalid_rows_get_no_class(usual):
    order = np.random.default_rng(0).permutation(len(TOWN))
    answer = pcgat.predict(
        PRESET, np.vstack([[np.nan] * 3, np.zeros((5, 3)), TOWN.points[order]]), crs="local"
    )
    assert_array_equal(answer.codes[:6], -1)
    assert_array_equal(answer.confidence[:6], 0)
    assert np.mean(answer.codes[6:] == usual.codes[order]) > 0.999


def test_a_far_stray_changes_no_other_point(usual):
    answer = pcgat.predict(PRESET, np.vstack([TOWN.points, [0, 0, 0]]), crs="local")
    assert np.mean(answer.codes[:-1] == usual.codes) > 0.998


def test_feet_and_degrees_follow_the_coordinate_system(usual):
    in_degrees = np.column_stack(
        pyproj.Transformer.from_crs(2154, 4326, always_xy=True).transform(*TOWN.points.T)
    )
    for points, crs in ((TOWN.points / FOOT, "EPSG:2263"), (in_degrees, "EPSG:4326")):
        assert np.mean(pcgat.predict(PRESET, points, crs=crs).codes == usual.codes) > 0.99


def test_las_keeps_its_rows_its_earlier_classes_and_its_noise(tmp_path, capsys):
    earlier, withheld = np.full(len(TOWN), 1, np.uint8), np.arange(len(TOWN)) < 5
    earlier[5:9] = 7, 7, 18, 18
    io.write(tmp_path / "a.laz", replace(TOWN, attributes={"classification": earlier, "withheld": withheld}))
    predict.main(
        [
            f"--model={PRESET}",
            f"--input={tmp_path}/a.laz",
            f"--output={tmp_path}/b.laz",
            f"--preview={tmp_path}/b.png",
        ]
    )
    before, after = (laspy.read(tmp_path / name) for name in ("a.laz", "b.laz"))
    assert_array_equal(after.xyz, before.xyz)
    assert_array_equal(after.previous_classification, earlier)
    assert_array_equal(after.classification[:9], earlier[:9])
    assert np.mean(after.classification == TRUE) > 0.97 and np.median(after.confidence) > 0.8
    printed = capsys.readouterr().out
    assert "Left 9 points as they were" in printed and "metres" not in printed
    assert after.header.parse_crs() == TOWN.crs and (tmp_path / "b.png").stat().st_size > 10_000


def test_an_old_point_format_is_widened_for_a_high_code(tmp_path):
    old = laspy.create(point_format=3, file_version="1.2")
    old.header.add_crs(TOWN.crs)
    old.header.offsets = old.points.offsets = TOWN.points[0]
    old.xyz = TOWN.points[:500]
    old.red = old.green = old.blue = np.arange(500) * 100
    old.write(tmp_path / "old.las")
    model = pcgat.SceneSegmenter(2, ["a:64", "b:65"], block_size=256, channels=2)
    pcgat.predict_files(model, tmp_path / "old.las", tmp_path / "new.las")
    new = laspy.read(tmp_path / "new.las")
    assert set(new.classification) <= {64, 65} and new.header.parse_crs() == TOWN.crs
    assert_array_equal([*new.xyz.T, new.red], [*old.xyz.T, old.red])


def test_what_cannot_be_labelled_is_refused_in_one_line(tmp_path, capsys):
    io.write(tmp_path / "few.ply", TOWN.take(np.arange(9)))
    arguments = [f"--model={PRESET}", f"--input={tmp_path}/few.ply", f"--output={tmp_path}/b.ply"]
    assert "too few points: 9" in fails(predict, capsys, *arguments)
    assert "--category does not apply" in fails(predict, capsys, *arguments, "--category=a")
    with pytest.raises(InputError, match="no attribute 'intensity'"):
        pcgat.predict(pcgat.SceneSegmenter(2, block_size=256, channels=2, attributes=["intensity"]), TOWN)


def test_each_figure_is_as_the_docs_define_it(tmp_path, usual):
    true = np.where(np.arange(len(TRUE)) % 10, TRUE, np.resize([1, 2, 3, 9, 0, 6, 6], len(TRUE))).astype(
        np.uint8
    )
    io.write(tmp_path / "a.laz", replace(TOWN, attributes={"classification": true}))
    result = pcgat.evaluate(tmp_path, PRESET)
    true, predicted = (
        np.where(true == 3, 5, true)[~np.isin(true, [0, 9])],
        usual.codes[~np.isin(true, [0, 9])],
    )

    def iou(code, rows):
        return np.sum(((true == code) & (predicted == code))[rows]) / np.sum(
            ((true == code) | (predicted == code))[rows]
        )

    expected = {
        "accuracy": np.mean(true == predicted),
        "miou": np.mean([iou(code, ...) for code in (1, 2, 5, 6)]),
        "classified_miou": np.mean([iou(code, true != 1) for code in (2, 5, 6)]),
        "ground_error": np.mean((true == 2) != (predicted == 2)),
    }
    assert result.mean == pytest.approx(expected, abs=1e-3) and result.files == {"a.laz": result.mean}
    assert result.classes["building"] == pytest.approx(
        {"points": np.sum(true == 6), "iou": iou(6, ...)}, abs=1e-3
    )


@pytest.mark.slow
def test_the_export_labels_as_the_library_does(tmp_path, usual):
    pcgat.export(PRESET, tmp_path / "served")
    loaded = tf.saved_model.load(str(tmp_path / "served"))
    answer = loaded.signatures["serving_default"](points=tf.constant(TOWN.points[None]))
    assert np.mean(answer["classification"][0] == usual.codes) > 0.99
    assert_allclose(np.sum(answer["probabilities"], axis=2), 1, atol=1e-5)
    assert loaded.signatures["names"]()["class_names"].numpy()[2] == b"building"
