import json

import pytest
from matplotlib.image import imread

import gcnma
from gcnma import io
from pointcore.training import loop
from pointcore.training.run_folder import Progress
from tests.helpers import fails, run_python, write_patch_file, write_test_folder
from tools import evaluate, main, train, upsample


def test_the_sample_is_densified_quietly_beside_a_users_files(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "sample_dense.ply").write_text("mine")
    result = run_python("-m", "tools.upsample", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert all(line.startswith("Upsampling") for line in result.stderr.splitlines() if line.strip())
    assert (tmp_path / "sample_dense.ply").read_text() == "mine"
    assert len(io.read(tmp_path / "sample_dense_2.ply")) == 4 * len(io.read(gcnma.SAMPLE))
    assert "sample_dense_2.ply" in result.stdout and "sample_dense_2.png" in result.stdout
    ink = imread(tmp_path / "sample_dense_2.png")[60:, :, :3].min(axis=-1) < 0.9
    assert ink[:, ink.shape[1] // 2 :].sum() > 2 * ink[:, : ink.shape[1] // 2].sum() > 0


@pytest.mark.parametrize("verb", main.VERBS)
@pytest.mark.parametrize(("flag", "status"), [("--help", 0), ("--wrong", 2)])
def test_help_and_a_wrong_flag_do_not_load_tensorflow(verb, flag, status):
    result = run_python("-X", "importtime", "-m", "tools.main", verb, flag)
    assert result.returncode == status and "tensorflow" not in result.stderr
    assert "'wrong'" in result.stderr if status else "--flagfile" in result.stdout


@pytest.mark.parametrize(
    ("command", "argument", "cause"),
    [
        (upsample, "--input=absent.ply", "absent.ply: no such file"),
        (upsample, "--input=", "--input is required"),
        (upsample, "--input=empty.xyz", "empty.xyz has too few points"),
        (upsample, "--ratio=1", "`ratio` must be above 1"),
        (upsample, "--model=absent", "absent is not a shipped preset"),
        (upsample, "scan.ply", "Unexpected argument"),
        (evaluate, "--data=.", "empty.xyz is a mesh, or has under 200 points"),
        (evaluate, "--report=a.json", "--data is required"),
        (train, "--flagfile=absent.cfg", "absent.cfg"),
        (train, "--recipe=absent", "gcnma_pu1k"),
        (train, "--data=absent", "absent: no such"),
        (train, "--batch_size=0", "`batch_size`"),
        (train, "--dilations=1,x", "--dilations"),
        (train, "--mask=round", "`mask`"),
        (train, "--noeffm", "--effm does not apply to --task=upsampling"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(command, argument, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.xyz").touch()
    assert cause in fails(command, capsys, argument)
    assert [path.name for path in tmp_path.iterdir()] == ["empty.xyz"]


def test_evaluate_prints_and_stores_each_shape_and_the_mean(tmp_path, capsys):
    write_test_folder(tmp_path)
    evaluate.main([f"--data={tmp_path}", f"--report={tmp_path}/figures.json"])
    header, *rows, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    report = json.loads((tmp_path / "figures.json").read_text())
    assert header[-4:] == ["cd", "hd", "p2f", "cd_shared"] and [row[0] for row in rows] == ["a", "b", "mean"]
    assert float(rows[2][1]) == pytest.approx(500 * sum(s["cd"] for s in report["shapes"].values()), abs=1e-3)
    assert "only input_300" in fails(evaluate, capsys, f"--data={tmp_path}", "--inputs=noisy_300")
    assert "gt_600 has no file" in fails(evaluate, capsys, f"--data={tmp_path}", "--ratio=2")


@pytest.mark.parametrize("recipe", ["gcnma_pu1k", "gcnma_pugan", "gcnma_x4", "gcnma_x4_paper"])
def test_a_recipe_builds_its_model_and_flags_override_it(recipe, monkeypatch, tmp_path):
    seen = []
    monkeypatch.setattr(
        loop, "fit", lambda model, plan, *_: seen.extend([model, plan.settings]) or Progress()
    )
    data = write_patch_file(tmp_path / "patches.h5", 2, (256, 2048))
    train.main(["--seed=7", f"--recipe={recipe}", f"--data={data}", f"--run_dir={tmp_path}/run"])
    model, settings = seen
    expected = gcnma.GCNMA.from_preset(recipe) if "x4" in recipe else gcnma.GCNMA()
    assert model.arguments() == expected.arguments() and settings.seed == 7
    assert recipe == "gcnma_x4" or model.arguments() == gcnma.GCNMA().arguments()
    if "x4" not in recipe:
        assert (settings.learning_rate, settings.batch_size, settings.epochs) == (1e-4, 64, 200)
