"""Each shipped preset keeps its accuracy, on shapes that are made here."""

import numpy as np
import pytest
import trimesh

import gcnma
import pcgat
from gcnma.evaluation import score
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


def test_the_classifier():
    shapes = {
        "table": [points for points, _ in TABLES],
        "chair": [gcnma.io.read(gcnma.SAMPLE).points[:, [0, 2, 1]]],
    }
    for name, clouds in shapes.items():
        assert [pcgat.predict("pcgat_modelnet10", cloud).class_name for cloud in clouds] == [name] * len(
            clouds
        )


def test_alike_shapes_have_alike_vectors():
    chair = gcnma.io.read(gcnma.SAMPLE).points[:, [0, 2, 1]]
    clouds = [TABLES[0][0], TABLES[3][0], chair, chair[::20] * 100 + 1e6]
    vectors = np.array([pcgat.embed("pcgat_modelnet10", cloud) for cloud in clouds])
    products = vectors @ vectors.T
    assert vectors.shape == (4, 512) and products.diagonal() == pytest.approx(1, abs=1e-5)
    assert np.argsort(products)[:, -2].tolist() == [1, 0, 3, 2]


def test_the_segmenter():
    names = np.array(pcgat.PartSegmenter.from_preset("pcgat_psb_parts").part_names)
    for points, box in TABLES:
        predicted = names[pcgat.predict("pcgat_psb_parts", points, "Table").parts]
        assert np.mean((predicted == "Table/leg") == (box > 0)) > 0.95


def test_each_class_lists_its_own():
    assert list(gcnma.GCNMA.presets) == ["gcnma_x4", "gcnma_x4_paper"]
    assert list(pcgat.Classifier.presets) == ["pcgat_modelnet10"]
    assert "94 parts" in pcgat.PartSegmenter.presets["pcgat_psb_parts"]


@pytest.mark.parametrize(
    ("kind", "name", "row"),
    [
        (gcnma.GCNMA, "gcnma_x4", "shuffle (NodeShuffle) (None, 1024, 96)"),
        (pcgat.Classifier, "pcgat_modelnet10", "last_fusion (EFFM) (None, 256, 512)"),
        (pcgat.PartSegmenter, "pcgat_psb_parts", "logits (Dense) (None, 512, 94)"),
    ],
)
def test_a_summary_has_real_shapes(kind, name, row):
    model, lines = kind.from_preset(name), []
    model.summary(print_fn=lines.append)
    assert any(" ".join(line.split()).startswith(row) for line in lines)
    assert f"{model.count_params():,}" in lines[-1]
    assert sum(int(line.split()[-1].replace(",", "")) for line in lines[2:-1]) == model.count_params()


def test_a_new_head_keeps_the_backbone():
    old, new = (pcgat.Classifier.from_preset("pcgat_modelnet10", **more) for more in ({}, {"num_classes": 3}))
    cloud = old.example_input()
    assert new(cloud).shape == (1, 3) and new.class_names == ("0", "1", "2")
    np.testing.assert_array_equal(new.backbone(cloud), old(cloud, return_features=True)[1])
    new.backbone.trainable = False
    assert len(new.trainable_weights) == 8
    with pytest.raises(gcnma.InputError, match="no argument `classes`"):
        pcgat.Classifier.from_preset("pcgat_modelnet10", classes=3)
