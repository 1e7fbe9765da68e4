"""Binary glTF: the meshes and points of its scene, each where its node puts it. No other file is opened."""

import io
import json
import struct
from typing import Any

import numpy as np

from pointcore.io import rows
from pointcore.io.cloud import PointCloud, split
from pointcore.io.colours import CHANNELS, to_8_bits
from pointcore.io.names import NORMAL
from pointcore.io.polygons import with_faces
from pointcore.messages.errors import InputError

HEADER = struct.Struct("<4sIII4s")  # Magic, version, file length, and the JSON chunk's length and type.
TRIANGLES, STRIP, FAN = 4, 5, 6
UNREAD = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "EXT_mesh_gpu_instancing",
}


def parse(content: rows.Content) -> PointCloud:
    try:
        return _scene(content)
    except InputError:
        raise
    except Exception as error:  # Any part of its JSON may be missing, or of the wrong type.
        raise InputError(f"its scene is damaged ({error!r:.80}). Copy or export it again.") from error


def _scene(content: rows.Content) -> PointCloud:
    from trimesh.exchange.gltf import load_glb
    from trimesh.scene.transforms import SceneGraph

    loaded = load_glb(io.BytesIO(_prepared(content)), skip_materials=True)
    graph = SceneGraph(base_frame=loaded["base_frame"])
    for edge in loaded["graph"]:
        graph.update(**edge)
    places = [graph[node] for node in graph.nodes_geometry] or [
        (np.eye(4), name) for name in loaded["geometry"]
    ]
    parts = [_placed(loaded["geometry"][name], matrix) for matrix, name in places]
    if not parts:
        return PointCloud(np.zeros((0, 3)))

    clouds = [cloud for cloud, _ in parts]
    names = dict.fromkeys(name for cloud in clouds for name in cloud.attributes)
    partial = [name for name in names if any(name not in cloud.attributes for cloud in clouds)]
    whole = PointCloud(
        np.vstack([cloud.points for cloud in clouds]),
        {
            name: np.hstack([cloud.attributes[name] for cloud in clouds])
            for name in names
            if name not in partial
        },
        notes=(f"Skipped {', '.join(partial)}, which only some of its parts have.",) * bool(partial),
    )
    starts = np.cumsum([0, *map(len, clouds)])
    return with_faces(whole, 3, np.vstack([faces + n for (_, faces), n in zip(parts, starts, strict=False)]))


def _prepared(content: rows.Content) -> bytes:
    """Refuses what trimesh would misread. Points become a mesh with no faces, or it drops their normals."""
    magic, version, length, size, _ = HEADER.unpack(content[: HEADER.size].ljust(HEADER.size))
    if (magic, version) != (b"glTF", 2):
        raise InputError("it is not binary glTF 2. Check its extension, or export it again.")
    if max(length, size) > len(content):
        raise InputError("it is cut short. Copy or export it again.")
    scene, data = json.loads(content[HEADER.size : HEADER.size + size]), content[HEADER.size + size : length]
    if any("base64," not in buffer.get("uri", "base64,") for buffer in scene.get("buffers", ())):
        raise InputError("its data is in another file, which is never opened. Export one self-contained GLB.")
    if unread := UNREAD.intersection(scene.get("extensionsRequired", ())):
        raise InputError(
            f"it needs {', '.join(sorted(unread))}. Export it without compression or instancing."
        )

    accessors = scene.setdefault("accessors", [])
    if any(accessor["count"] > len(content) for accessor in accessors):
        raise InputError("it claims more values than it has room for. Copy or export it again.")
    accessors.append({"count": 0, "componentType": 5125, "type": "SCALAR"})
    for mesh in scene.get("meshes", ()):
        for primitive in mesh["primitives"]:
            mode, position = primitive.get("mode", TRIANGLES), accessors[primitive["attributes"]["POSITION"]]
            if (
                mode == FAN
                or "bufferView" not in position
                or "sparse" in position
                or position.get("normalized")
            ):
                raise InputError("it has triangle fans, or sparse or normalized positions. Export it as PLY.")
            if mode not in (TRIANGLES, STRIP):
                primitive |= {"mode": TRIANGLES, "indices": len(accessors) - 1}
    text = json.dumps(scene).encode()
    return HEADER.pack(magic, version, HEADER.size + len(text) + len(data), len(text), b"JSON") + text + data


def _placed(part: dict[str, Any], matrix: np.ndarray) -> tuple[PointCloud, np.ndarray]:
    """Returns a primitive's vertices and faces in the scene's frame."""
    linear, attributes = matrix[:3, :3], dict[str, np.ndarray]()
    if (colours := part.get("vertex_colors")) is not None:
        scale = 1 if colours.dtype.kind == "f" else np.iinfo(colours.dtype).max
        attributes |= dict(zip(CHANNELS, to_8_bits(colours, scale).T, strict=False))
    if (normals := part.get("vertex_normals")) is not None:
        normals = normals @ np.linalg.pinv(linear)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), np.finfo(float).tiny)
        attributes |= dict(zip(NORMAL, normals.T.astype(np.float32), strict=True))
    for name, values in part.get("vertex_attributes", {}).items():
        attributes |= split(name, values[:, 0] if values.shape[1:] == (1,) else values)
    cloud = PointCloud(part["vertices"] @ linear.T + matrix[:3, 3], attributes)
    faces = np.reshape(part["faces"], (-1, 3)).astype(np.int64)
    if faces.max(initial=-1) >= len(cloud):
        raise InputError("a face names a vertex that its mesh does not have. Export it again.")
    return cloud, faces[:, ::-1] if np.linalg.det(linear) < 0 else faces  # A mirror turns faces over.
