import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from gcnma import io, upsample, upsample_file
from pointcore.geometry.vectors import dot, principal_axes, unit
from pointcore.io.mesh import sample_mesh
from pointcore.io.names import NORMAL
from tests.gcnma.upsampling.test_scan_lines import SWEEP
from tests.helpers import even, sphere

BALL = even(sphere(4000), 500)
MESHES = {
    "torus": trimesh.creation.torus(1, 0.3, 96, 48),
    "slab": trimesh.creation.box((2, 2, 0.08)),
    "two boxes": trimesh.creation.box() + trimesh.creation.box().apply_translation((1.5, 0, 0)),
}


def normals_of(path):
    cloud = io.read(path)
    return cloud.points, np.column_stack([cloud.attributes[name] for name in NORMAL])


@pytest.mark.parametrize("name", MESHES)
def test_an_objects_normals_face_out_and_are_truer_than_a_planes(name):
    from igl import point_mesh_squared_distance

    mesh = MESHES[name]
    points, normals = upsample(even(sample_mesh(mesh, 10_000).points, 2000), normals=True)
    true = mesh.face_normals[point_mesh_squared_distance(points, mesh.vertices, mesh.faces)[1]]
    assert_allclose(np.linalg.norm(normals, axis=1), 1)
    assert np.mean(dot(normals, true) > 0) > 0.99
    planes = principal_axes(points[KDTree(points).query(points, 12)[1]])[1][:, 0]
    ours, theirs = (np.arccos(abs(dot(each, true)).clip(max=1)).mean() for each in (normals, planes))
    assert ours < theirs


def test_a_sweeps_normals_face_the_sensor_and_the_floors_are_upright():
    points, normals, parents = upsample(SWEEP + 100, normals=True, return_parents=True)
    assert np.mean(dot(normals, points - 100) < 0) > 0.999 and len(parents) == len(points)
    assert np.median(normals[points[:, 2] < 98.52, 2]) > 0.99


def test_a_given_sensor_decides():
    points, normals = upsample(BALL, normals=True, sensor=(0.1, 0, 0))
    assert dot(normals, points).max() < -0.98


@pytest.mark.parametrize("shift", [0, 5e5])
def test_land_faces_up_even_under_trees(shift):
    rng = np.random.default_rng(0)
    plan = rng.uniform(0, 40, (2500, 2))
    land = np.column_stack([plan, np.sin(plan[:, 0] / 4)])
    land[:900, 2] += (plan[:900, 0] < 20) * rng.uniform(4, 9, 900)
    points, normals = upsample(land + shift, normals=True)
    assert normals[:, 2].min() >= 0 and np.median(normals[points[:, 2] < shift + 2, 2]) > 0.95


def test_a_depth_frame_faces_its_camera():
    rays = np.array([(x, y, 1) for x in np.linspace(-0.5, 0.5, 45) for y in np.linspace(-0.4, 0.4, 36)])
    points, normals = upsample(rays * 2 / (1 + rays[:, 1:2]), normals=True)
    assert dot(normals, points).max() < 0


@pytest.mark.parametrize("suffix", [".ply", ".laz", ".xyz", ".pcd", ".npy"])
def test_a_file_gets_normals_for_all_its_points(suffix, tmp_path):
    io.write(tmp_path / "a.xyz", io.PointCloud(np.vstack([BALL, BALL[:3]])))
    report = upsample_file(tmp_path / "a.xyz", tmp_path / f"b{suffix}", normals=True, jit_compile=True)
    points, normals = normals_of(report.output)
    assert len(points) == 2003 and dot(normals, points).min() > 0.98


def test_a_files_own_normals_are_kept_and_lead_the_others(tmp_path):
    inward = -2 * unit(BALL + [0.1, 0, 0])
    inward[:5] = 0
    io.write(tmp_path / "a.ply", io.PointCloud(BALL, dict(zip(NORMAL, inward.T, strict=True))))
    points, normals = normals_of(upsample_file(tmp_path / "a.ply", tmp_path / "b.ply", normals=True).output)
    assert_allclose(normals[5:500], inward[5:] / 2, atol=1e-6)
    assert dot(normals, points).max() < -0.98
