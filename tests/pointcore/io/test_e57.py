import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.messages.errors import InputError

libe57 = pytest.importorskip("pye57").libe57

POINTS = np.array([[1.5, 2.5, 3.5], [4.5, 5.5, 6.5], [7.5, 8.5, 9.5]])
XYZ = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), POINTS.T, strict=True))
BANDS = ("colorRed", "colorGreen", "colorBlue")


def structure(file, children):
    node = libe57.StructureNode(file)
    for name, value in children.items():
        node.set(name, structure(file, value) if isinstance(value, dict) else libe57.FloatNode(file, value))
    return node


def read_back(path, *scans, images=0):
    file = libe57.ImageFile(str(path), "w")
    file.extensionsAdd("", libe57.E57_V1_0_URI)
    file.extensionsAdd("nor", "http://www.libe57.org/E57_NOR_surface_normals.txt")
    for name in ("data3D", "images2D"):
        file.root().set(name, libe57.VectorNode(file, True))
    for _ in range(images):
        file.root()["images2D"].append(libe57.StructureNode(file))
    for scan in scans:
        fields = {name: np.array(values) for name, values in scan.items() if name != "pose"}
        node = structure(file, {"pose": scan["pose"]} if "pose" in scan else {})
        prototype, buffers = libe57.StructureNode(file), libe57.VectorSourceDestBuffer()
        for name, values in fields.items():
            low, high = int(values.min()), int(values.max())
            is_real = values.dtype.kind == "f"
            prototype.set(
                name, libe57.FloatNode(file) if is_real else libe57.IntegerNode(file, low, low, high)
            )
            fields[name] = np.frombuffer(bytearray(values.tobytes()), "d" if is_real else "q")
        points = libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
        node.set("points", points)
        file.root()["data3D"].append(node)
        for name, values in fields.items():
            buffers.append(libe57.SourceDestBuffer(file, name, values, 3, True, True))
        writer = points.writer(buffers)
        writer.write(3)
        writer.close()
    file.close()
    return io.read(path)


def test_every_field_is_read_in_a_type_that_holds_it(tmp_path):
    fields = {
        "timeStamp": [1e9 + 0.001, 0.5, 0.25],
        "rowIndex": [0, 70_000, 3],
        "returnIndex": [0, 1, 2],
        "nor:serial": [-(2**53) - 1, 0, 2**60 + 1],
    }
    colours = dict(zip(BANDS, ([51200, 0, 1], [200, 0, 1], [0, 0, 1]), strict=True))
    cloud = read_back(tmp_path / "a.e57", XYZ | fields | colours)
    assert_array_equal(cloud.points, POINTS)
    for name, values in (fields | dict(zip(("red", "green", "blue"), colours.values(), strict=True))).items():
        assert cloud.attributes[name].tolist() == values
    assert cloud.attributes["green"].dtype == np.uint16 and cloud.notes == () and cloud.viewpoint is None


def test_the_pose_is_read_by_name_and_turns_the_normals_too(tmp_path):
    half = 0.5**0.5
    pose = {"translation": {"z": 3.0, "x": 1.0, "y": 2.0}, "rotation": {"x": 0, "y": 0, "z": half, "w": half}}
    normals = {"nor:normalX": np.ones(3), "nor:normalY": np.zeros(3), "nor:normalZ": np.zeros(3)}
    cloud = read_back(tmp_path / "a.e57", XYZ | normals | {"pose": pose})
    assert_allclose(cloud.points, POINTS[:, [1, 0, 2]] * [-1, 1, 1] + [1, 2, 3])
    assert_allclose([cloud.attributes[name][0] for name in ("nx", "ny", "nz")], [0, 1, 0], atol=1e-12)
    assert_allclose(cloud.viewpoint, [1, 2, 3, half, 0, 0, half])


def test_scans_with_different_fields_are_joined_and_what_is_left_out_is_noted(tmp_path):
    first = XYZ | dict.fromkeys(BANDS, (0, 100, 255)) | {"intensity": [0.1, 0.2, 0.3]}
    spherical = {
        "sphericalRange": [1.0, 2, 3],
        "sphericalAzimuth": [0.0] * 3,
        "sphericalElevation": [0.0] * 3,
    }
    second = spherical | dict.fromkeys(BANDS, (0, 100, 60000)) | {"pose": {"translation": {"y": 1.0}}}
    cloud = read_back(tmp_path / "a.e57", first, second, images=2)
    assert_allclose(cloud.points, [*POINTS, [1, 1, 0], [2, 1, 0], [3, 1, 0]])
    assert_array_equal(cloud.attributes["red"], [0, 25700, 65535, 0, 100, 60000])
    assert_array_equal(cloud.attributes["intensity"], [0.1, 0.2, 0.3, np.nan, np.nan, np.nan])
    assert cloud.viewpoint is None
    for words in ("2 scans", "16 bits", "'intensity'", "images (2)"):
        assert words in " ".join(cloud.notes)


def test_a_damaged_file_is_refused_in_one_line(tmp_path):
    path = tmp_path / "a.e57"
    read_back(path, XYZ)
    whole = path.read_bytes()
    for content in (whole[:-100], whole.replace(b"Float", b"Flaot"), b"text"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"^Cannot read .*a\.e57: .* export it again\.$"):
            io.read(path)
