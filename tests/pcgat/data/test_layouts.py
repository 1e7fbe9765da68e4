import json

import h5py
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from pcgat import InputError, data, io
from tests.helpers import normal, sphere


def first(*arguments, **options):
    return next(data.load(*arguments, **{"num_points": 32} | options).as_numpy_iterator())


def sizes(catalogue):
    return {split: len(shapes) for split, shapes in catalogue.splits.items()}


def write_hdf5(path, labels, **more):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update({"data": normal(len(labels), 40, 3) * 5 + 3, "label": labels, **more})


def write_classes(root, layout="{name}"):
    for name in ("ball", "egg"):
        for number in range(3):
            path = root / layout.format(name=name, split="test" if number == 2 else "train") / f"{number}.xyz"
            io.write(path, io.PointCloud(sphere(20 + 30 * number) + 1e6))


def test_modelnet_hdf5_with_normals_and_a_validation_split_from_train(tmp_path):
    up = np.tile(np.float32([0, 1, 0]), (16, 40, 1))
    write_hdf5(tmp_path / "ply_data_train0.h5", np.uint8([[0], [2]] * 8), normal=up)
    write_hdf5(tmp_path / "ply_data_test0.h5", np.uint8([[1]]))
    (tmp_path / "shape_names.txt").write_bytes("\ufeffbed\r\nnight stand\r\nsofa\r\n\r\n".encode())
    found = data.describe(tmp_path)
    assert found.names == ["bed", "night stand", "sofa"]
    assert sizes(found) == {"train": 14, "validation": 2, "test": 1}
    points, labels = first(tmp_path, attributes=("nx", "ny", "nz"), rotation="up", mirror=True, batch_size=14)
    assert points.shape == (14, 32, 6) and sorted(labels) == [0] * 7 + [2] * 7
    assert_allclose(points[..., 3:], up[:14, :32], atol=1e-6)
    with pytest.raises(InputError, match=r"test0\.h5, cloud 0, has no attribute 'nx'"):
        first(tmp_path, "test", attributes=("nx",))


def test_scanobjectnn_takes_the_hardest_version(tmp_path):
    for version, label in (("", 1), ("_augmentedrot_scale75", 14)):
        for split in ("training", "test"):
            write_hdf5(tmp_path / "main_split" / f"{split}_objectdataset{version}.h5", [label] * 2)
    points, labels = first(tmp_path, "test")
    assert [data.describe(tmp_path).names[label] for label in labels] == ["toilet"] * 2
    assert_allclose(np.linalg.norm(points, axis=-1).max(axis=1), 1, rtol=1e-5)


def test_shapenetpart_hdf5_and_labels_out_of_range(tmp_path):
    (tmp_path / "all_object_categories.txt").write_text("Bag\t01\nCap\t02\n")
    parts = [["01", 1], ["01", 2], ["02", 1], ["02", 2], ["02", 3]]
    (tmp_path / "overallid_to_catid_partid.json").write_text(json.dumps(parts))
    write_hdf5(tmp_path / "ply_data_train0.h5", [[1]], pid=np.full((1, 40), 4))
    write_hdf5(tmp_path / "ply_data_val0.h5", [[0]], pid=np.full((1, 40), 4))
    assert data.describe(tmp_path, "segmentation").category_parts == ((0, 1), (2, 3, 4))
    inputs, labels = first(tmp_path, task="segmentation", batch_size=1)
    assert inputs["category"] == [1] and (labels == 4).all()
    with pytest.raises(InputError, match=r"val0\.h5, cloud 0, has part 4, which no Bag has"):
        first(tmp_path, "val", task="segmentation")
    write_hdf5(tmp_path / "ply_data_val0.h5", [[7]])
    with pytest.raises(InputError, match=r"val0\.h5, cloud 0, has label 7, outside 0 to 1"):
        data.describe(tmp_path)


@pytest.mark.parametrize("layout", ["{name}/{split}", "{split}/{name}"])
def test_class_folders_with_splits(tmp_path, layout):
    write_classes(tmp_path, layout)
    (tmp_path / "README.txt").write_text("My scans")
    found = data.describe(tmp_path)
    assert found.names == ["ball", "egg"] and sizes(found) == {"train": 2, "validation": 2, "test": 2}


def test_a_class_is_not_mistaken_for_a_note(tmp_path):
    write_classes(tmp_path)
    (tmp_path / "egg").rename(tmp_path / "license_plate")
    (tmp_path / "ball" / "LICENSE.txt").write_text("CC0")
    found = data.describe(tmp_path)
    assert found.names == ["ball", "license_plate"] and len(found.files) == 6


def test_small_clouds_are_padded_and_meshes_sampled(tmp_path):
    write_classes(tmp_path)
    trimesh.creation.box().export(tmp_path / "ball" / "00.stl")
    inputs, labels = first(tmp_path, batch_size=5, stretch=1)
    assert sorted(zip(labels, inputs["lengths"], strict=True)) == [
        (0, 20),
        (0, 32),
        (0, 32),
        (1, 20),
        (1, 32),
    ]
    assert_allclose(np.linalg.norm(inputs["points"], axis=-1).max(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("column", ["Label", "scalar_Classification"])
def test_a_users_own_labels_follow_their_points(tmp_path, column):
    for number, name in enumerate(["a.ply", "b.xyz", "c.txt"]):
        points = sphere(100, number)
        labels = np.where(points[:, 2] > 0, 6, 2)
        if name.endswith("ply"):
            io.write(tmp_path / name, io.PointCloud(points, {column: labels}))
        else:
            np.savetxt(tmp_path / name, np.column_stack([points, labels]))
    found = data.describe(tmp_path, "segmentation")
    assert (found.part_names, found.part_values) == (["shape/2", "shape/6"], [2, 6])
    inputs, labels = first(tmp_path, task="segmentation", stretch=1, batch_size=2)
    heights = inputs["points"][..., 2]
    assert_array_equal(labels[abs(heights) > 0.2], heights[abs(heights) > 0.2] > 0)


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("pear/notes.doc", "", r"class folder .*pear holds no"),
        ("egg/00.ply", "ply\nbroken", r"00\.ply"),
        ("egg/00.xyz", "1 2 3\n", r"00\.xyz has 1 distinct"),
        ("loose.xyz", "1 2 3\n", r"loose\.xyz is not in a folder"),
    ],
)
def test_a_fault_in_a_folder_is_named(tmp_path, path, content, message):
    write_classes(tmp_path)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(content)
    with pytest.raises(InputError, match=message):
        first(tmp_path)


def test_clouds_without_labels_cannot_train_a_segmenter(tmp_path):
    write_classes(tmp_path)
    with pytest.raises(InputError, match=r"0\.xyz has no label"):
        data.describe(tmp_path, "segmentation")


def test_generated_shapes_have_classes_and_parts():
    inputs, labels = first(None, "test", task="segmentation", batch_size=7)
    assert_array_equal(inputs["category"], range(7))
    assert_array_equal(labels // 2, np.repeat(range(7), 32).reshape(7, 32))


@pytest.mark.parametrize(
    ("folder", "task", "names", "expected"),
    [
        ("layouts/ModelNet40", "classification", 4, {"train": 4, "validation": 2, "test": 2}),
        (
            "layouts/modelnet40_normal_resampled",
            "classification",
            40,
            {"train": 2, "validation": 2, "test": 2},
        ),
        (
            "layouts/shapenetcore_partanno_segmentation_benchmark_v0_normal",
            "segmentation",
            16,
            {"train": 2, "validation": 1, "test": 1},
        ),
        ("psb_parts", "segmentation", 19, {"train": 532, "validation": 38, "test": 76}),
    ],
)
def test_real_layouts(real_data, folder, task, names, expected):
    found = data.describe(real_data / folder, task)
    assert len(found.names) == names and sizes(found) == expected
    assert all(len(found.read(shape)) > 2000 for shapes in found.splits.values() for shape in shapes[:4])
    assert np.isfinite(first(real_data / folder, "test", task=task)[1]).all()


def test_a_stray_is_not_trained_on_and_leaves_the_batches_plain(tmp_path):
    clouds = np.stack([sphere(64, seed) for seed in range(4)])
    clouds[0, 5] = 50
    with h5py.File(tmp_path / "train.h5", "w") as file:
        file.update({"data": clouds, "label": [0, 0, 1, 1]})
    points, _ = first(tmp_path, num_points=64, stretch=1)
    assert points.shape == (32, 64, 3) and np.linalg.norm(points, axis=-1).min() > 0.5
