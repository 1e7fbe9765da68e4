"""The examples in the README and docs, on small stand-ins for the files that they name."""

import functools
import importlib
import re
import shlex

import pytest
import trimesh

import gcnma
from pointcore import io
from tests.helpers import ROOT, even, sphere, town, write_shapes, write_test_folder
from tools import table

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BRIEF = ["--epochs=1", "--steps_per_epoch=1", "--batch_size=2"]
FEW_PATCHES = ["--generated_shapes=0", "--shape_points=256", "--patches_per_shape=2"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scan.laz", "scan.ply", "ant.ply"):
        io.write(name, io.PointCloud(even(sphere(2000), 600)))
    for name in ("tile.laz", "labelled.laz", "TILES/a.laz"):
        io.write(name, town(density=2))
    io.write("my_scans/ball.ply", io.PointCloud(sphere(7000)))
    (tmp_path / "my_meshes").mkdir()
    for name in ("chair.off", "my_meshes/a.off", "my_meshes/b.stl"):
        trimesh.creation.box().export(name)
    write_shapes(tmp_path / "my_shapes", ["rod", "disc"])
    (write_shapes(tmp_path, ["rod"]) / "rod").rename("my_parts")
    (write_shapes(tmp_path / "MODELNET10", ["rod"]) / "rod").rename("MODELNET10/chair")
    (write_shapes(tmp_path / "MODELNET10", ["disc"]) / "disc").rename("MODELNET10/table")
    write_test_folder(tmp_path / "PUGAN_TEST")
    few = {"batch_size": 2, "shape_points": (256,), "patches_per_shape": 2}
    monkeypatch.setattr(gcnma.data, "load", functools.partial(gcnma.data.load, **few))
    # A table's rows take hours on sets that are not here. Its own tests train one.
    for name in ("PU1K/test", "modelnet40_normal_resampled"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setattr(table, "_score", lambda chosen, *_: dict.fromkeys(chosen.figures, 0.0))


def examples(page):
    return re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page)])
def test_a_pages_examples_run(name, files):
    variables, ran = {}, 0
    for language, code in examples(PAGES[name]):
        if language == "python":
            exec(code, variables)
        commands = re.findall(r"(?m)^python -m (tools\.\w+)(.*)", code)
        for module, flags in commands:
            brief = BRIEF + FEW_PATCHES * ("gcnma" in flags) if module == "tools.train" else []
            importlib.import_module(module).main(shlex.split(flags) + brief)
        ran += language == "python" or bool(commands)
    assert ran or name == "performance.md"


@pytest.mark.parametrize("name", PAGES)
def test_a_pages_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!https:)([^)#]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [link for link in links if not (PAGES[name].parent / link).exists()] == []
