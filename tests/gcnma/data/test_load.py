import h5py
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gcnma import InputError, data, io
from gcnma.data import cache, measured, sensors, surfaces
from gcnma.data.patches import open_patches
from pointcore.data import augmentation
from pointcore.geometry.vectors import unit
from tests.helpers import sphere, write_patch_file

CLEAN = {"uneven_fraction": 0, "noisy_fraction": 0, "rotate": False, "scale": (1, 1)}
SMALL = {"patch_size": 32, "shape_points": (128,), "patches_per_shape": 3}


def arrays(dataset):
    return [np.concatenate(part) for part in zip(*dataset.as_numpy_iterator(), strict=True)]


def spacing(cloud):
    return KDTree(cloud).query(cloud, 2)[0][:, 1]


@pytest.fixture
def published(tmp_path):
    (tmp_path / "train").mkdir()
    return write_patch_file(tmp_path / "train" / "pu1k.h5", count=40)


def test_the_published_layout_is_found_and_normalised_by_the_input(published):
    sparse, dense = arrays(data.load(published.parents[1], "validation", **CLEAN))
    with h5py.File(published) as file:
        inputs, truth = file["poisson_16"][19], file["poisson_64"][19]
    radius = np.linalg.norm(inputs - inputs.mean(0), axis=1).max()
    assert (sparse.shape, dense.shape, sparse.dtype) == ((2, 16, 3), (2, 64, 3), np.float32)
    assert_allclose(sparse[0], (inputs - inputs.mean(0)) / radius, atol=1e-6)
    assert_allclose(dense[0], (truth - inputs.mean(0)) / radius, atol=1e-6)


def test_each_pass_holds_every_training_patch_and_no_other_in_a_new_order(published):
    dataset = data.load(published, batch_size=2, **CLEAN)
    first, second = (arrays(dataset)[0][:, 0, 0].tolist() for _ in range(2))
    held_out = arrays(data.load(published, "validation", **CLEAN))[0][:, 0, 0].tolist()
    assert len(dataset) == 19 and first != second
    assert set(first) == set(second) and len({*first, *held_out}) == 40


@pytest.mark.parametrize("split", ["train", "validation"])
def test_no_tuner_is_left_to_wait_for_when_an_epoch_ends(published, split):
    assert data.load(published, split).options().autotune.enabled is False


def test_a_stream_can_start_at_any_step(published):
    training = open_patches(published, data.PatchSettings(), None).training
    whole, tail = (arrays(training.from_step(8, 1, start, 12 - start))[0] for start in (0, 7))
    assert_array_equal(whole[7 * 8 :], tail)
    assert not np.array_equal(whole, arrays(training.from_step(8, 2, 0, 12))[0])


@pytest.mark.parametrize(
    ("options", "sizes"), [({"ratio": 8}, (8, 64)), ({"ratio": 3, "patch_size": 10}, (10, 30))]
)
def test_other_ratios_draw_from_the_truth(published, options, sizes):
    assert tuple(part.shape[1] for part in arrays(data.load(published, **options))) == sizes


def test_the_default_augmentation_moves_input_and_truth_together(published):
    sparse, dense = arrays(data.load(published))
    radii = np.linalg.norm(sparse, axis=-1).max(axis=1)
    gaps = [KDTree(truth).query(inputs, p=2)[0] for inputs, truth in zip(sparse, dense, strict=True)]
    assert 0.75 < radii.min() < 0.9 and 1.1 < radii.max() < 1.25
    assert 0.01 < np.mean(gaps) < 0.02 and np.max(gaps) < 0.03 * 3**0.5 * 1.2


def test_meshes_give_even_patches_with_normals_and_every_eighth_is_held_out(tmp_path, monkeypatch):
    for number in range(9):
        mesh = trimesh.creation.box((1, 1, 1e-9)) if number == 7 else trimesh.creation.icosphere()
        mesh.export(tmp_path / f"{number}.{('ply', 'off', 'stl', 'obj')[number % 4]}")
    (tmp_path / "._0.ply").write_text("macOS metadata")
    options = SMALL | {"uneven_fraction": 0, "noisy_fraction": 0, "normals": True, "batch_size": 4}
    sparse, dense = arrays(data.load(tmp_path, **options))
    assert (sparse.shape, dense.shape) == ((24, 32, 3), (24, 128, 6))
    for inputs, truth in zip(sparse, dense, strict=True):
        assert np.quantile(spacing(inputs), 0.1) > 0.5 * spacing(inputs).mean()
        outwards = truth[:, :3] - trimesh.nsphere.fit_nsphere(truth[:, :3])[0]
        assert (trimesh.unitize(outwards) * truth[:, 3:]).sum(axis=1).min() > 0.98

    monkeypatch.setattr(cache, "_of_file", None)  # A second load must come from the cache.
    held_out = arrays(data.load(tmp_path, "validation", **options))[0]
    assert len(held_out) == 3 and np.abs(held_out[..., 2]).max() < 1e-6


def test_the_truth_covers_the_input_and_no_more_where_parts_are_thin(tmp_path):
    rod, slab = trimesh.creation.box((0.01, 0.01, 4)), trimesh.creation.box((1, 1, 0.01))
    trimesh.util.concatenate([rod, slab]).export(tmp_path / "mast.off")
    for inputs, truth in zip(
        *arrays(data.load(tmp_path, **SMALL | CLEAN | {"patches_per_shape": 20})), strict=True
    ):
        gaps, owners = KDTree(inputs).query(truth)
        assert gaps.max() < 2 * spacing(inputs).max() and (np.diff(owners) >= 0).all()


def test_a_dense_scan_in_map_coordinates_and_a_change_to_it(tmp_path):
    io.write(tmp_path / "scan.ply", io.PointCloud(np.vstack([sphere(3500), [[np.nan] * 3]]) + 5e6))
    sparse, dense = arrays(data.load(tmp_path, "validation", **SMALL | CLEAN))
    assert dense.shape == (1, 128, 3) and spacing(sparse[0]).min() > 0.15
    io.write(tmp_path / "scan.ply", io.PointCloud(sphere(100)))
    with pytest.raises(InputError, match=r"scan\.ply has 100 distinct points"):
        data.load(tmp_path, **SMALL)


def test_generated_shapes_need_no_files():
    sparse, dense = arrays(data.load(batch_size=4, **SMALL))
    assert dense.shape == (32 * 3, 128, 3) and np.isfinite(dense).all() and np.isfinite(sparse).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.doc", "no training data"), ("a.off", r"a\.off"), ("a.h5", r"a\.h5"), ("a.stl", r"a\.stl")],
)
def test_bad_data_is_named(tmp_path, name, message):
    (tmp_path / name).write_text("nonsense")
    with pytest.raises(InputError, match=message):
        data.load(tmp_path, **SMALL)


def test_a_truth_too_small_for_the_ratio(published):
    with pytest.raises(InputError, match="too few for 8 × 16"):
        data.load(published, ratio=8, patch_size=16)


def test_generated_shapes_are_added_to_training_alone(tmp_path):
    for name in "ab":
        trimesh.creation.icosphere().export(tmp_path / f"{name}.off")
    splits = (
        data.load(tmp_path, s, batch_size=3, generated_shapes=9, **SMALL) for s in ("train", "validation")
    )
    assert [len(arrays(split)[0]) for split in splits] == [30, 3]


def test_holes_are_cut_from_input_and_truth_alike():
    sparse, dense = surfaces._with_holes(sphere(2000), sphere(16_000, 1), np.random.default_rng(0))
    assert 0.55 < len(sparse) / 2000 < 0.95 and abs(len(dense) / 16_000 - len(sparse) / 2000) < 0.03
    assert (
        KDTree(sparse).query(sphere(2000))[0].max() > 0.2 > np.quantile(KDTree(sparse).query(dense)[0], 0.999)
    )


def test_scan_lines_are_dense_along_and_far_apart_across():
    rng = np.random.default_rng(0)
    patch = rng.random((4096, 3)) * [1, 1, 0]
    lines = patch[augmentation.scan_line_rows(rng, patch, 256)]
    assert len(np.unique(lines, axis=0)) == 256 and spacing(lines).mean() < 0.7 * spacing(patch[:256]).mean()


def test_outliers_are_few_and_leave_the_truth_alone(published):
    clean, dirty = (arrays(data.load(published, "validation", outlier_fraction=n, **CLEAN)) for n in (0, 1))
    assert set((clean[0] != dirty[0]).any(axis=2).sum(axis=1)) <= {1, 2, 3}
    assert_array_equal(clean[1], dirty[1])


def test_a_thinned_scan_keeps_its_own_points_and_has_a_smoother_truth(tmp_path):
    noisy = np.random.default_rng(0).normal(size=(3000, 3)) * [1, 1, 0.01]
    io.write(tmp_path / "scan.ply", io.PointCloud(noisy))
    # The default augmentation would draw the input from the truth, and add noise.
    options = SMALL | {"thinned_patches": 20, "truth_ratio": 8, "rotate": False, "batch_size": 19}
    sparse, dense = arrays(data.load(tmp_path, **options))
    assert (
        dense.shape == (19, 256, 3)
        and dense[..., 2].std(axis=1).mean() < 0.6 * sparse[..., 2].std(axis=1).mean()
    )
    for inputs, truth in zip(sparse, dense, strict=True):
        assert KDTree(truth[:, :2]).query(inputs[:, :2])[0].min() > 0
        assert np.linalg.norm(truth, axis=1).max() < 1.6 * np.linalg.norm(inputs, axis=1).max()


@pytest.mark.parametrize("sensor", sensors.SURFACE_SENSORS[3:6], ids=["camera", "tripod", "air"])
def test_a_simulated_scan_has_its_truth_on_the_scene_and_between_its_points(sensor, monkeypatch):
    hall = trimesh.creation.box((400, 400, 900)).apply_translation([0, 0, 450])
    monkeypatch.setattr(sensors, "scene_of", lambda *_: sensors.RayCaster(hall))
    monkeypatch.setattr(sensors, "SURFACE_SENSORS", [sensor])
    settings = data.PatchSettings(patch_size=64, truth_ratio=8)
    ((inputs, truths, is_measured),) = measured.simulated_patches([], settings, np.random.default_rng(0))
    assert is_measured and inputs.shape[1:] == (64, 3) and truths.shape == (len(inputs), 512, 6)
    points = truths[..., :3].reshape(-1, 3)
    assert_allclose(sensors.RayCaster(hall).nearest(points), points, atol=1e-3)
    assert_allclose(abs(unit(truths[..., 3:])).max(axis=-1), 1)
    gaps = [
        np.median(KDTree(each).query(truth[:, :3])[0]) / np.median(spacing(each))
        for each, truth in zip(inputs, truths, strict=True)
    ]
    assert 0.3 < np.median(gaps) < 2
