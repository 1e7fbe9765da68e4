"""What a command may replace, and how it goes through a folder."""

import json
import os
import shutil

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

import gcnma
import pcgat
from gcnma import InputError, io
from tests.helpers import TINY, even, fails, sphere, write_test_folder
from tools import evaluate, export, predict, upsample

BALL = io.PointCloud(even(sphere(400), 60))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, small = (
        tmp_path_factory.mktemp("models"),
        {"k": 4, "num_points": 16, "channels": 3, "gafm": False},
    )
    gcnma.GCNMA(**TINY, patch_size=64).save_to_preset(folder / "upsampler")
    pcgat.Classifier(2, **small).save_to_preset(folder / "classes")
    pcgat.PartSegmenter(2, **small).save_to_preset(folder / "parts")
    return {path.name: f"--model={path}" for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("raw/a.ply", "raw/deep/b.laz"):
        io.write(name, BALL)
    return tmp_path


@pytest.fixture(params=[(upsample, "upsampler"), (predict, "parts")], ids=["upsample", "predict"])
def command(request, models):
    """Each command that writes clouds, with the flag of its model."""
    return request.param[0], models[request.param[1]]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("module", "model", "flags"),
    [
        (export, "classes", "--output=site"),
        (export, "classes", "--output=served"),
        (export, "classes", "--output=notes.txt"),
        (predict, "classes", "--input=raw/a.ply --output=raw/deep/b.laz"),
        (predict, "classes", "--input=raw/a.ply --output=new.ply"),
        (predict, "classes", "--input=raw/a.ply --output=notes.txt"),
        (predict, "classes", "--input=raw/a.ply --output=settings.json"),
        (predict, "classes", "--input=raw/a.ply --preview=thesis.pdf"),
        (predict, "parts", "--input=raw/a.ply --output=notes.txt"),
        (evaluate, "upsampler", "--data=test --report=test/input_300/input_300/a.xyz"),
        (evaluate, "upsampler", "--data=test --report=settings.json"),
        (evaluate, "classes", "--data=raw --preview=thesis.pdf"),
        (upsample, "upsampler", "--input=raw/a.ply --output=notes.txt"),
        (upsample, "upsampler", "--input=raw/a.ply --output=mesh.ply"),
        (upsample, "upsampler", "--input=raw/a.ply --output=pipe.ply"),
        (upsample, "upsampler", "--input=raw/a.ply --output=hard_link.ply"),
        (upsample, "upsampler", "--input=raw --output=raw --overwrite"),
    ],
)
def test_an_output_replaces_nothing_of_another_kind(module, model, flags, models, here, capsys):
    io.write("site/assets/scan.laz", BALL)
    io.write("served/assets/scan.laz", BALL)
    (here / "served/saved_model.pb").write_text("a model")
    (here / "notes.txt").write_text("The scans of 3 May, 2 of 4 boxes.\n")
    (here / "settings.json").write_text('{"format_version": 1, "colour": "red"}')
    (here / "thesis.pdf").write_text("%PDF-1.5 a thesis")
    trimesh.creation.box().export("mesh.ply")
    os.mkfifo("pipe.ply")
    os.link("raw/a.ply", "hard_link.ply")
    write_test_folder(here / "test")
    before = contents(here)
    assert "Cannot write" in fails(module, capsys, models[model], *flags.split())
    assert contents(here) == before


def test_an_output_replaces_an_earlier_one_of_its_kind(models, here):
    for ratio in (2, 3):
        flags = ["--input=raw/a.ply", "--preview=a.pdf"]
        upsample.main([models["upsampler"], *flags, "--output=dense.xyz", f"--ratio={ratio}"])
        predict.main([models["classes"], "--input=dense.xyz", "--output=a.json"])
    assert len(io.read("dense.xyz")) == 180 and list(json.loads((here / "a.json").read_text())["files"]) == [
        "dense.xyz"
    ]


def test_a_preset_replaces_no_other_programs_files(here):
    (here / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="not a preset's configuration"):
        gcnma.GCNMA(**TINY).save_to_preset(here)


def test_a_folder_resumes_and_keeps_every_other_file(command, here, capsys):
    module, model = command
    module.main([model, "--input=raw", "--output=out"])
    first, raw = (here / "out/a.ply").stat().st_mtime_ns, contents(here / "raw")
    (here / "out/deep/b.laz").unlink()
    capsys.readouterr()
    module.main([model, "--input=raw", "--output=out"])
    assert "Skipped raw/a.ply" in capsys.readouterr().out and (here / "out/deep/b.laz").exists()
    assert (here / "out/a.ply").stat().st_mtime_ns == first

    assert "--overwrite" in fails(module, capsys, model, "--input=out", "--output=raw")
    assert contents(here / "raw") == raw
    other = "--ratio=2" if module is upsample else "--up_axis=z"
    assert "--overwrite" in fails(module, capsys, model, "--input=raw", "--output=out", other)
    module.main([model, "--input=raw", "--output=out", other, "--overwrite"])
    assert (here / "out/a.ply").stat().st_mtime_ns != first


@pytest.mark.parametrize("changed", ["raw/a.ply", "out/a.ply", "model"])
def test_an_output_is_not_skipped_if_anything_behind_it_changed(changed):
    model = gcnma.GCNMA(**TINY, patch_size=64)
    assert [report.skipped for _, report in gcnma.upsample_folder("raw", "out", model)] == [False] * 2
    assert [(r.skipped, r.added) for _, r in gcnma.upsample_folder("raw", "out", model)] == [(True, 180)] * 2
    if changed == "model":
        model.weights[0].assign(model.weights[0] + 1)
    else:
        io.write(changed, BALL.take(np.arange(50)))
    with pytest.raises(InputError, match=r"out/a\.ply: it exists"):
        gcnma.upsample_folder("raw", "out", model)


def test_the_current_folder_twice_and_links_give_each_input_once(command, here, monkeypatch):
    monkeypatch.chdir("raw")
    (here / "raw/deep/loop").symlink_to(here / "raw")
    (here / "raw/above").symlink_to(here)
    (here / "raw/alias").symlink_to(here / "raw/deep")
    for _ in range(2):
        command[0].main([command[1], "--input=."])
    for folder in (folders := sorted((here / "raw").glob("raw_*"))):
        made = [path.relative_to(folder).as_posix() for path in contents(folder) if path.suffix != ".json"]
        assert sorted(made) == ["a.ply", "deep/b.laz"]
    assert len(folders) == 2


def test_predict_goes_on_past_a_bad_file(models, here, capsys):
    (here / "raw/0.las").write_text("LASF")
    np.savez("raw/weights.npz", kernel=np.zeros((40, 64)), bias=np.zeros(64))
    with pytest.raises(SystemExit) as caught:
        predict.main([models["classes"], "--input=raw", "--output=a.json"])
    errors = capsys.readouterr().err
    assert caught.value.code == 1 and "0.las" in errors and "1 of the 3 files" in errors
    assert list(json.loads((here / "a.json").read_text())["files"]) == ["raw/a.ply", "raw/deep/b.laz"]


def test_the_commands_say_what_they_assumed_and_take_columns(command, here, capsys):
    ids = np.arange(60)[:, None] * 3
    np.savetxt("survey.csv", np.hstack([ids, BALL.points[:, [1, 0, 2]]]), delimiter=",", fmt="%.17g")
    command[0].main([command[1], "--input=survey.csv", "--output=out.npy", "--columns=id,y,x,z"])
    assert np.array_equal(io.read("out.npy").points[:60], BALL.points)
    assert ("assuming --up_axis=y" in capsys.readouterr().out) == (command[0] is predict)
    shutil.copy("raw/a.ply", "b.ply")
    assert "--overwrite does not apply" in fails(
        command[0], capsys, command[1], "--input=b.ply", "--overwrite"
    )


def test_degrees_are_taken_with_a_word_and_crs_settles_them(models, capsys):
    level = even(np.random.default_rng(0).random((4000, 2)), 900)
    io.write(
        "tile.ply",
        io.PointCloud(np.column_stack([level / 100 + [10.3, 60.2], 300 + 4 * np.sin(3 * level[:, 0])])),
    )
    flags = [models["upsampler"], "--input=tile.ply", "--output=dense.ply", "--max_distance=2"]
    for more, says in (([], True), (["--crs=EPSG:4326"], False)):
        upsample.main([*flags, *more])
        assert ("as degrees" in capsys.readouterr().out) == says
        dense = io.read("dense.ply")
        new = (dense.points - dense.points[0]) * [55_320, 111_320, 1]
        assert KDTree(new[:900]).query(new[900:])[0].max() <= 2 and bool(dense.crs) != says
    assert "--crs" in fails(upsample, capsys, *flags, "--crs=nowhere")
