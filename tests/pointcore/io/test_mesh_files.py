import codecs
import json
import struct

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.io.mesh import as_mesh, read_cloud_or_mesh
from pointcore.messages.errors import InputError

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
NOTCHED = [[2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 0]]
DART = [[0, 0], [2, 1], [4, 0], [2, 3]]
FACET = "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"


def text_of(suffix, points, polygons):
    if suffix == "obj":
        rows = [["v", *point] for point in points] + [["f", *np.add(each, 1)] for each in polygons]
    else:
        rows = [*points, *([len(each), *each] for each in polygons)]
    header = {
        "obj": "",
        "off": f"OFF\n{len(points)} {len(polygons)} 0\n",
        "ply": f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + f"element face {len(polygons)}\nproperty list uchar int vertex_indices\nend_header\n",
    }
    return header[suffix] + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def glb_of(arrays, mode=0, node=(), **changes):
    scene = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1], "translation": [5e5, 0, 0]}, {"mesh": 0, **dict(node)}],
        "meshes": [
            {"primitives": [{"mode": mode, "attributes": {name: n for n, name in enumerate(arrays)}}]}
        ],
        "accessors": [],
        "bufferViews": [],
    }
    data = b""
    for number, array in enumerate(arrays.values()):
        kind = {"f": 5126, "H": 5123}[array.dtype.char]
        shape = f"VEC{array.shape[1]}" if array.ndim > 1 else "SCALAR"
        scene["accessors"].append(
            {"bufferView": number, "componentType": kind, "count": len(array), "type": shape}
        )
        scene["bufferViews"].append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
        data += array.tobytes()
    text = json.dumps(scene | {"buffers": [{"byteLength": len(data)}]} | changes).encode()
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


@pytest.fixture
def read(tmp_path):
    def read(suffix, content, how=io.read):
        (tmp_path / f"a.{suffix}").write_bytes(content.encode() if isinstance(content, str) else content)
        return how(tmp_path / f"a.{suffix}")

    return read


@pytest.mark.parametrize("suffix", ["obj", "off", "stl"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", " \r\n\r\n  "),
        lambda text: text.replace("\n", "\r").rstrip(),
        lambda text: text.replace("\n", " # 表\n", 1).encode("shift_jis"),  # Its last byte is a backslash.
    ],
)
def test_text_is_read_however_it_is_spelled(read, suffix, spell):
    text = (
        f"solid vertex 1 2 3\n{FACET}endsolid\n"
        if suffix == "stl"
        else text_of(suffix, TRIANGLE, [[0, 1, 2]])
    )
    mesh = read(suffix, spell(text))
    assert mesh.points[mesh.faces].tolist() == [TRIANGLE]


@pytest.mark.parametrize("suffix", ["obj", "off", "ply"])
@pytest.mark.parametrize(("outline", "area"), [(NOTCHED, 3), (DART, 4)])
@pytest.mark.parametrize("side", [1, -1])
def test_a_concave_face_keeps_its_notch_and_its_side(read, suffix, outline, area, side):
    points = [[5e6, *corner] for corner in outline]
    polygons = [np.roll(np.arange(len(points))[::side], turn) for turn in range(len(points))]
    mesh = as_mesh(read(suffix, text_of(suffix, points, polygons)), "")
    assert mesh.area == pytest.approx(area * len(polygons))
    assert_allclose(mesh.face_normals[mesh.area_faces > 0, 0], side)


@pytest.mark.parametrize("suffix", ["obj", "off", "ply"])
def test_points_with_a_stray_face_are_a_cloud(read, suffix):
    points = np.random.default_rng(0).random((200, 3))
    cloud = read(suffix, text_of(suffix, points, [[0, 1, 2]]), read_cloud_or_mesh)
    assert_array_equal(cloud.points, points)
    assert cloud.faces is None and "only 3 of its 200" in cloud.notes[0]


def test_samples_keep_the_notes_and_are_float32_only_near_the_origin(read):
    for origin in (0, 5e6):
        text = text_of("off", np.add([*TRIANGLE, [1, 1, 1]], origin), [[0, 1, 2]]) + "surplus\n"
        cloud = read("off", text, read_cloud_or_mesh)
        assert "1 lines" in cloud.notes[0] and "1 vertices" in cloud.notes[1]
        assert np.array_equal(cloud.points, cloud.points.astype(np.float32)) == (origin == 0)


def test_obj_indices_count_back_from_their_own_line_which_may_be_continued(read):
    part = "usemtl m{0}\nv {0} 0 0\nv {0} 1 0\nv {0} \\\n0 1\nvn {0} 0 0\nf -3//-1 -2//-1 \\\r\n -1//-1\n"
    mesh = read("obj", part.format(-1) + part.format(1))
    assert mesh.faces.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert_array_equal(mesh.attributes["nx"], mesh.points[:, 0])


@pytest.mark.parametrize("face", ["1/1 2/1 3/1", "1/1/1 2/1/1 3/1/1", "1//1 2 3/1", "1/1/ 2/1/ 3/1/"])
def test_an_obj_corner_may_name_a_texture_and_a_normal(read, face):
    mesh = read("obj", text_of("obj", TRIANGLE, []) + f"vt 0 0\nvn 0 0 1\nf {face}\n")
    assert mesh.faces.tolist() == [[0, 1, 2]]
    assert ("nz" in mesh.attributes) != bool(mesh.notes)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("obj", "v 1 2 3 1 0.2 0\nvn 0 0 1\n"),
        ("obj", "v 1 2 3 255 51 0\nvn 0 0 1\n"),
        ("off", "CNOFF1 0 0\n1 2 3 0 0 1 255 51 0\n"),
        ("off", "STCNOFF\n1 0 0\n1 2 3 0 0 1 1 0.2 0 0.5 0.5\n"),
    ],
)
def test_colours_and_normals_are_read(read, suffix, text):
    attributes = {name: values[0] for name, values in read(suffix, text).attributes.items()}
    assert attributes == {"red": 255, "green": 51, "blue": 0, "nx": 0, "ny": 0, "nz": 1}


@pytest.mark.parametrize("title", [b"", b"solid part facet"])
@pytest.mark.parametrize("tail", [b"", b"\r\n", b"\0" * 70, b"endsolid"])
def test_binary_stl_may_have_any_title_and_tail(read, title, tail):
    mesh = read("stl", struct.pack("<80sI12fH", title, 1, 0, 0, 1, *np.ravel(TRIANGLE), 0) + tail)
    assert mesh.points[mesh.faces].tolist() == [TRIANGLE]


def test_glb_points_keep_their_attributes_and_are_placed_by_their_nodes(read):
    arrays = {
        "POSITION": np.float32(TRIANGLE),
        "NORMAL": np.float32([[0.6, 0.8, 0]] * 3),
        "_INTENSITY": np.float32([1, 2, 3]),
        "COLOR_0": np.uint16([[51400, 25700, 12850, 65535]] * 3),
    }
    cloud = read("glb", glb_of(arrays, node={"scale": [3, 4, 1], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]}))
    assert cloud.faces is None
    assert_allclose(cloud.points - [5e5, 0, 0], [[0, 0, 0], [0, 3, 0], [-4, 0, 0]], atol=1e-9)
    assert_allclose(
        [values[0] for values in cloud.attributes.values()],
        [200, 100, 50, 255, -(0.5**0.5), 0.5**0.5, 0, 1],
        atol=1e-6,
    )


def test_a_glb_mesh_is_read_once_for_each_node_and_faces_outward_in_a_mirror(read):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), geom_name="box")
    scene.graph.update("mirrored", matrix=np.diag([-2.0, 2, 2, 1]), geometry="box")
    assert as_mesh(read("glb", scene.export(file_type="glb")), "").volume == pytest.approx(9)


def test_a_glb_never_opens_another_file(read, tmp_path):
    arrays = {"POSITION": np.float32(TRIANGLE)}
    (tmp_path / "b.bin").write_bytes(arrays["POSITION"].tobytes())
    with pytest.raises(InputError, match="another file"):
        read("glb", glb_of(arrays, buffers=[{"uri": "b.bin", "byteLength": 36}]))
    assert len(read("glb", glb_of(arrays, 4, images=[{"uri": "absent.png"}])).faces) == 1


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("obj", "", "no vertices"),
        ("obj", "v 1 2 3\nv 1 2", "fewer than 3"),
        ("obj", "v 1 2 3\nf 0 1 1", "names a vertex"),
        ("obj", "v 1 2 3\nf -2 1 1", "names a vertex"),
        ("off", "OFF\n1000000000 0 0\n1 2 3\n", "claims"),
        ("off", "OFF\n1 1 0\n1 2 3\n3 0 0", "cut short"),
        ("stl", f"solid\n{FACET}", "cut short"),
        ("stl", struct.pack("<80sI50x", b"solid", 1000), "cut short"),
        ("glb", glb_of({"POSITION": np.float32(TRIANGLE)})[:-4], "cut short"),
        ("glb", glb_of({}), "scene is damaged"),
        ("glb", glb_of({}, extensionsRequired=["KHR_draco_mesh_compression"]), "without compression"),
        ("glb", glb_of({}, accessors=[{"count": 10**10, "componentType": 5126, "type": "VEC3"}]), "claims"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(read, suffix, content, cause):
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*{cause}"):
        read(suffix, content)
