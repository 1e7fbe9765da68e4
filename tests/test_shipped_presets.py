"""Each shipped preset keeps its accuracy, on shapes that are made here."""

import re

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import gcnma
import pcgat
from gcnma.evaluation.shapes import score
from pcgat.data.scanning import visible_rows
from pointcore.io.mesh import sample_mesh
from tests.helpers import boxes, even


def table(width, depth, height):
    legs = [
        ((x * 0.42 * width, height / 2, z * 0.42 * depth), (0.06, height, 0.06))
        for x in (-1, 1)
        for z in (-1, 1)
    ]
    return boxes(((0, height, 0), (width, 0.05, depth)), *legs)


TABLES = [table(*sizes) for sizes in [(1.6, 0.9, 0.7), (1, 1, 0.7), (1.2, 0.6, 0.4), (2, 1, 0.75)]]


@pytest.mark.parametrize(
    ("preset", "cd", "p2f"), [("gcnma_x4", 0.67e-3, 0.37e-3), ("gcnma_x4_paper", 0.81e-3, 2.7e-3)]
)
def test_an_upsampler(preset, cd, p2f):
    mesh = trimesh.creation.torus(0.75, 0.25, 96, 48)
    sparse, truth = (even(sample_mesh(mesh, 5 * count, count).points, count) for count in (1024, 4096))
    figures = score(gcnma.upsample(sparse, model=preset), truth, mesh)
    assert figures["cd_shared"] < cd and figures["p2f"] < p2f


@pytest.mark.parametrize("preset", ["pcgat_modelnet10", "pcgat_objects"])
def test_a_classifier(preset):
    shapes = {
        "table": [points for points, _ in TABLES],
        "chair": [gcnma.io.read(gcnma.SAMPLE).points[:, [0, 2, 1]]],
    }
    for name, clouds in shapes.items():
        assert [pcgat.predict(preset, cloud).class_name for cloud in clouds] == [name] * len(clouds)


@pytest.mark.parametrize("seed", range(3))
def test_a_chair_is_known_at_any_rotation_whole_or_from_one_side(seed):
    chair, turn = gcnma.io.read(gcnma.SAMPLE).points, Rotation.random(random_state=seed)
    view = chair[visible_rows(chair, chair.mean(axis=0) + 2 * np.ptp(chair) * np.array([1, seed - 1, 0.5]))]
    for cloud in (chair, view):
        answer = pcgat.predict("pcgat_objects", turn.apply(cloud) + 1e5)
        assert answer.class_name == "chair" and np.dot(answer.up, turn.apply([0, 0, 1])) > 0.9


def test_a_ball_and_a_ring_are_unknown():
    for mesh in (trimesh.creation.icosphere(), trimesh.creation.torus(1, 0.3)):
        answer = pcgat.predict("pcgat_objects", sample_mesh(mesh, 3000).points)
        assert answer.class_name == "unknown" and sum(answer.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(("folder", "count", "least"), [("meshes/sweethome3d", 32, 29), ("objects", 10, 9)])
def test_real_furniture_as_it_is_stored(real_data, folder, count, least):
    right = []
    for path in (real_data / folder).rglob("*.ply"):
        if kind := re.search(r"chair|monitor|table|desk(?=\.)", str(path.relative_to(real_data))):
            likeliest = next(iter(pcgat.predict("pcgat_objects", path).probabilities))
            right.append(likeliest.replace("desk", "table") == kind[0].replace("desk", "table"))
    assert len(right) == count and sum(right) >= least


def test_alike_shapes_have_alike_vectors():
    chair = gcnma.io.read(gcnma.SAMPLE).points[:, [0, 2, 1]]
    clouds = [
        TABLES[0][0],
        TABLES[3][0],
        chair,
        chair[::5] @ Rotation.random(random_state=0).as_matrix() * 100 + 1e6,
    ]
    vectors = np.array([pcgat.embed("pcgat_objects", cloud) for cloud in clouds])
    products = vectors @ vectors.T
    assert vectors.shape == (4, 416) and products.diagonal() == pytest.approx(1, abs=1e-5)
    assert np.argsort(products)[:, -2].tolist() == [1, 0, 3, 2]


def test_the_segmenter():
    names = np.array(pcgat.PartSegmenter.from_preset("pcgat_psb_parts").part_names)
    for points, box in TABLES:
        predicted = names[pcgat.predict("pcgat_psb_parts", points, "Table").parts]
        assert np.mean((predicted == "Table/leg") == (box > 0)) > 0.95


def test_each_class_lists_its_own():
    assert list(gcnma.GCNMA.presets) == ["gcnma_x4", "gcnma_x4_paper"]
    assert list(pcgat.Classifier.presets) == ["pcgat_modelnet10", "pcgat_objects"]
    assert "94 parts" in pcgat.PartSegmenter.presets["pcgat_psb_parts"]


@pytest.mark.parametrize(
    ("kind", "name", "row"),
    [
        (gcnma.GCNMA, "gcnma_x4", "shuffle (NodeShuffle) (None, 1024, 96)"),
        (pcgat.Classifier, "pcgat_modelnet10", "last_fusion (EFFM) (None, 1024, 416)"),
        (pcgat.PartSegmenter, "pcgat_psb_parts", "logits (Dense) (None, 2048, 94)"),
    ],
)
def test_a_summary_has_real_shapes(kind, name, row):
    model, lines = kind.from_preset(name), []
    model.summary(print_fn=lines.append)
    assert any(" ".join(line.split()).startswith(row) for line in lines)
    assert f"{model.count_params():,}" in lines[-1]
    assert sum(int(line.split()[-1].replace(",", "")) for line in lines[2:-1]) == model.count_params()


def test_a_new_head_keeps_the_backbone():
    old, new = (pcgat.Classifier.from_preset("pcgat_objects", **more) for more in ({}, {"num_classes": 3}))
    cloud = old.example_input()
    assert new(cloud).shape == (1, 3) and new.class_names == ("0", "1", "2")
    assert old.any_pose and not new.any_pose and new.unknown_below is None
    np.testing.assert_array_equal(new.backbone(cloud), old(cloud, return_features=True)[1])
    new.backbone.trainable = False
    assert len(new.trainable_weights) == 8
    with pytest.raises(gcnma.InputError, match="no argument `classes`"):
        pcgat.Classifier.from_preset("pcgat_modelnet10", classes=3)
