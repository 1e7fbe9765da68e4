"""Small files, modelled on bug reports against other tools, with the right reading of each.

What the upsampler must make of them is in tests/gcnma/upsampling/test_real_files.py.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.io.mesh import as_mesh
from pointcore.messages.errors import InputError

THREE = np.arange(1.5, 10).reshape(3, 3)
UTM = [[500000.11, 5400000.11, 10], [500000.22, 5400000.22, 10], [500000.33, 5400000.33, 10]]
ON_THE_THREE = {
    "cloudcompare.asc": {},
    "csv_hash_names.csv": {"name": ["P1", "#2", "P3"], "code": ["001", "NA", "1E2"]},
    "csv_north_east.csv": {},
    "csv_pandas_no_index.csv": {},
    "csv_paraview.csv": {"intensity": [9, 8, 7]},
    "csv_windows_1252.csv": {"Stärke": [0, 1, 2]},
    "e57_16bit_colour.e57": {"red": 51200, "green": 25600, "blue": 12800},
    "e57_normals.e57": {"nx": 0, "ny": 0, "nz": 1},
    "e57_rotation_xyzw.e57": {},
    "obj_bom_points.obj": {},
    "pcd_bracket_in_name.pcd": {"Roughness_(0.5)": [100, 200, 300], "intensity": [10, 20, 30]},
    "pcd_gbk_comment.pcd": {},
    "pcd_padding_count_0.pcd": {},
    "pcd_rgb_integer_as_float.pcd": {"red": 200, "green": 100, "blue": 50},
    "pcd_rgb_whole_float.pcd": {"red": 128, "green": 128, "blue": 224},
    "pcd_trailing_space.pcd": {},
    "ply_bare_comment.ply": {},
    "ply_bom.ply": {},
    "ply_colour_with_decimals.ply": {"red": 200},
    "ply_int64.ply": {"label": [0, 1, 2]},
    "ply_space_after_magic.ply": {},
    "ply_utf8_comment.ply": {},
    "scan.ptx": {"intensity": 0.5},
    "txt_commented_header.txt": {"SHOT": [907, 911, 930], "TIME": [4.1, 4.2, 4.3]},
}
# Triangles, and their area.
MESHES = {
    "obj_concave_face.obj": (4, 3),
    "obj_negative_interleaved.obj": (2, 1),
    "obj_tabs.obj": (1, 0.5),
    "ply_mixed_line_ends.ply": (12, 6),
    "stl_trailing_bytes.stl": (1, 0.5),
}
COUNTS = {
    **{"csv_to_pcd_round_trip.csv": 20, "e57_time.e57": 200, "kitti_sweep.bin": 20, "ply_ascii_utm.ply": 3},
    **{"las_accent_in_header.las": 20, "las_version_1_0.las": 20, "las_withheld.las": 3000},
    **{"laz_old_compressor.laz": 1065, "ply_mixed_line_ends.ply": 8},
    **dict.fromkeys(("las_geotiff_height_feet.las", "las_geotiff_user_defined.las", "las_no_data.las"), 1500),
    **dict.fromkeys(("las_rgb16_gps.las", "las_waveforms.las", "ply_float32.ply"), 1500),
    **dict.fromkeys(("pcd_compressed_array.pcd", "pcd_viewpoint.pcd"), 1500),
}
REFUSED = "csv_numbered_with_gap.csv"


@pytest.fixture
def read(real_data):
    def read_file(name, **options):
        if name.endswith(".e57"):
            pytest.importorskip("pye57")
        return io.read(real_data / "hard_files" / name, **options)

    return read_file


def test_no_file_is_left_out(real_data):
    names = {path.name for path in (real_data / "hard_files").iterdir()} - {"README.md"}
    assert names == {*ON_THE_THREE, *MESHES, *COUNTS, REFUSED} and len(names) == 46


@pytest.mark.parametrize("name", ON_THE_THREE)
def test_the_three_points_come_with_every_field(read, name):
    cloud = read(name)
    assert_array_equal(cloud.points, THREE)
    assert cloud.attributes.keys() == ON_THE_THREE[name].keys()
    for field, values in ON_THE_THREE[name].items():
        assert_array_equal(cloud.attributes[field], values)


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_keeps_its_faces(read, name):
    mesh = as_mesh(read(name), name)
    assert (len(mesh.faces), mesh.area) == MESHES[name]


@pytest.mark.parametrize("name", COUNTS)
def test_every_point_is_read(read, name):
    assert len(read(name)) == COUNTS[name]


def test_a_point_number_is_never_x(read):
    with pytest.raises(InputError, match=f"{REFUSED}.*column 1.*--columns"):
        read(REFUSED)
    assert_array_equal(read(REFUSED, columns=["id", "x", "y", "z"]).points, UTM)


def test_ascii_coordinates_keep_their_digits(read):
    assert_array_equal(read("ply_ascii_utm.ply").points, UTM)


def test_negative_indices_count_back_from_their_face(read):
    cloud = read("obj_negative_interleaved.obj")
    first, second = cloud.points[cloud.faces]
    assert_allclose(np.linalg.norm(second - first, axis=1), 5)


def test_a_compressed_array_field_is_not_interleaved(read):
    attributes = read("pcd_compressed_array.pcd").attributes
    assert [set(attributes[f"feature_{n}"]) for n in range(3)] == [{1}, {2}, {3}]


def test_e57_keeps_every_field(read):
    attributes = read("e57_time.e57").attributes
    assert list(attributes) == ["timeStamp", "returnIndex", "isColorInvalid"]
    assert_array_equal(attributes["timeStamp"], np.arange(200))


def test_geotiff_keys_give_the_projection_and_the_units(read):
    crs = read("las_geotiff_user_defined.las").crs
    assert crs.coordinate_operation.method_name == "Transverse Mercator"
    assert [axis.unit_name for axis in crs.axis_info] == ["metre", "metre"]
    crs = read("las_geotiff_height_feet.las").crs
    assert [axis.unit_name for axis in crs.axis_info] == ["metre", "metre", "US survey foot"]
