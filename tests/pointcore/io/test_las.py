import struct
from contextlib import suppress

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList
from numpy.testing import assert_allclose, assert_array_equal

from pointcore import io
from pointcore.io.blending import blend
from pointcore.messages.errors import InputError

POINTS = np.random.default_rng(0).integers(0, 9000, (50, 3)) / 100
NUMBERS = np.arange(50)


def tile(version="1.4", point_format=6, extra=(), points=POINTS):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.add_extra_dims(list(extra))
    file = laspy.LasData(header)
    file.xyz = points
    return file


def patch(path, start, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, start, *values)
    path.write_bytes(content)


def rewritten(path, name="b.las"):
    lost = io.write(path.with_name(name), io.read(path))
    return lost, laspy.read(path.with_name(name))


@pytest.mark.parametrize(
    ("kind", "scaling", "stored", "layout"),
    [
        ("i2", {"scales": np.array([0.01]), "offsets": np.array([3.0])}, -32768, "<q"),
        ("u1", {}, 255, "<Q"),
        ("f4", {}, -9999.9, "<d"),
    ],
)
def test_no_data_is_read_never_averaged_and_written_back(tmp_path, kind, scaling, stored, layout):
    path = tmp_path / "a.las"
    file = tile(extra=[laspy.ExtraBytesParams("Reflectance", kind, **scaling)])
    file.points.array["Reflectance"] = np.where(NUMBERS < 2, stored, 40)
    file.write(path)
    start = path.read_bytes().index(b"Reflectance") - 4
    patch(path, start + 3, "B", path.read_bytes()[start + 3] | 1)
    patch(path, start + 40, layout, stored)
    cloud = io.read(path)
    missing, measured = cloud.attributes["Reflectance"][[0, 2]]
    assert cloud.no_data == {"Reflectance": missing}
    new = blend(cloud, POINTS[:2], np.array([[0, 1], [0, 2]]), np.array([[2.0, 1], [2, 1]]))
    assert_allclose(new.attributes["Reflectance"], [missing, measured])
    cloud.attributes["added"] = NUMBERS
    for header in (cloud.las_header, None):
        cloud.las_header = header
        assert io.write(tmp_path / "b.laz", cloud) == []
        back = io.read(tmp_path / "b.laz")
        assert back.no_data == cloud.no_data
        assert_array_equal(back.attributes["Reflectance"], cloud.attributes["Reflectance"])


def test_a_standard_field_has_no_place_for_no_data(tmp_path):
    cloud = io.PointCloud(POINTS, {"intensity": NUMBERS}, no_data={"intensity": 0})
    assert io.write(tmp_path / "a.las", cloud) == ["the no-data value of intensity"]


@pytest.mark.parametrize("values", [NUMBERS / 4, NUMBERS * 1000, -NUMBERS])
def test_extra_bytes_grow_to_hold_changed_values(tmp_path, values):
    tile(extra=[laspy.ExtraBytesParams("score", "u1")]).write(tmp_path / "a.las")
    cloud = io.read(tmp_path / "a.las")
    cloud.attributes["score"] = values
    assert io.write(tmp_path / "b.las", cloud) == []
    assert_array_equal(io.read(tmp_path / "b.las").attributes["score"], values)


def test_every_rename_and_conversion_has_a_note(tmp_path):
    colours = dict.fromkeys(("red", "green", "blue"), NUMBERS.astype(np.uint8))
    others = {"Class": NUMBERS, "intensity": NUMBERS / 3, "1:a": NUMBERS, "return_num": NUMBERS}
    lost = io.write(tmp_path / "a.las", io.PointCloud(POINTS, colours | others))
    notes = " ".join(lost.notes)
    assert lost == [] and "'red', 'green', 'blue' are stretched" in notes
    back = io.read(tmp_path / "a.las").attributes
    for name, word in zip(others, ("classification", "extra_intensity", "field_1_a"), strict=False):
        assert f"{name!r} is written as {word!r}" in notes
        assert_array_equal(back[word], others[name])
    assert_array_equal(back["return_num"], NUMBERS)


def test_fields_beyond_the_room_of_the_record_are_reported(tmp_path):
    cloud = io.PointCloud(POINTS, {f"feature{number}": NUMBERS for number in range(343)})
    assert io.write(tmp_path / "a.las", cloud) == ["feature341", "feature342"]


@pytest.mark.parametrize(("start", "kind"), [(3.1e8, "STANDARD"), (-5e7, "STANDARD"), (4e5, "WEEK_TIME")])
def test_a_new_header_has_the_kind_of_its_gps_times(tmp_path, start, kind):
    io.write(tmp_path / "a.las", io.PointCloud(POINTS, {"GpsTime": start + NUMBERS}))
    assert laspy.read(tmp_path / "a.las").header.global_encoding.gps_time_type.name == kind


@pytest.mark.parametrize("name", ["b.las", "b.laz"])
def test_the_header_points_at_the_waveforms(tmp_path, name):
    file = tile(point_format=9)
    file.header.global_encoding.value |= 2
    file.evlrs = VLRList([laspy.VLR("other", 1, "", b"abc"), laspy.VLR("LASF_Spec", 65535, "", b"waves")])
    file.write(tmp_path / "a.las")
    lost, back = rewritten(tmp_path / "a.las", name)
    start = back.header.start_of_waveform_data_packet_record
    assert lost == [] and (tmp_path / name).read_bytes()[start + 60 :] == b"waves"


@pytest.mark.parametrize("flag", [2, 4], ids=["inside", "beside"])
def test_waveforms_that_are_not_copied_are_cleared_and_reported(tmp_path, flag):
    file = tile("1.3", 4)
    file.header.global_encoding.value |= flag
    file.header.start_of_waveform_data_packet_record = 99_999
    file.wavepacket_index[:] = 1
    file.write(tmp_path / "a.las")
    lost, back = rewritten(tmp_path / "a.las")
    assert "the waveforms" in lost and not back.wavepacket_index.any()
    assert back.header.global_encoding.value == back.header.start_of_waveform_data_packet_record == 0


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_accents_in_any_text_of_the_header_are_read_and_written(tmp_path, encoding):
    path, mark = tmp_path / "a.las", "Releve##"
    file = tile(extra=[laspy.ExtraBytesParams(mark, "u1", mark)])
    file.header.generating_software = file.header.system_identifier = mark
    file.vlrs.append(laspy.VLR(mark, 1, mark, b"kept"))
    file.evlrs = VLRList([laspy.VLR("other", 1, mark, b"kept")])
    file.write(path)
    path.write_bytes(path.read_bytes().replace(mark.encode(), "Relevé".encode(encoding).ljust(8, b"\0")))
    lost, back = rewritten(path)
    assert lost == [] and "'Relevé' in the header is written as 'Releve'." in lost.notes
    assert back.header.generating_software == back.evlrs[0].description == "Releve"
    assert back.vlrs.get_by_id("Releve")[0].record_data == b"kept"
    assert "Relevé" in io.read(tmp_path / "b.las").attributes


@pytest.mark.parametrize(("minor", "point_format", "written"), [(0, 1, "1.1"), (1, 3, "1.2")])
def test_a_version_that_cannot_be_written_is_raised(tmp_path, minor, point_format, written):
    tile("1.2", point_format).write(tmp_path / "a.las")
    patch(tmp_path / "a.las", 25, "B", minor)
    lost, back = rewritten(tmp_path / "a.las")
    assert lost.notes == (f"LAS 1.{minor} is written as {written}.",)
    assert_allclose(back.xyz, POINTS)


def test_points_that_the_header_does_not_count_get_a_note(tmp_path):
    tile("1.2", 1).write(tmp_path / "a.las")
    patch(tmp_path / "a.las", 107, "<I", 20)
    assert "30 more points" in io.read(tmp_path / "a.las").notes[0]


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_no_points_are_written_and_read(tmp_path, name):
    io.write(tmp_path / name, io.PointCloud(np.empty((0, 3)), {"score": np.empty(0)}))
    assert io.read(tmp_path / name).attributes["score"].shape == (0,)


def laz_places(path):
    """Returns where the LASzip record's content, the points and the table of chunks start."""
    content = path.read_bytes()
    points = struct.unpack_from("<I", content, 96)[0]
    return content.index(b"laszip encoded") + 52, points, struct.unpack_from("<q", content, points)[0]


def test_the_first_laz_compressor_is_read_in_silence(tmp_path, capfd):
    path = tmp_path / "a.laz"
    tile("1.2", 3).write(path)
    (record, points, table), content = laz_places(path), path.read_bytes()
    path.write_bytes(content[:points] + content[points + 8 : table])
    patch(path, record, "<H", 1)
    patch(path, record + 12, "<I", 0)
    assert_allclose(io.read(path).points, POINTS)
    assert capfd.readouterr().err == ""


def test_laz_is_read_in_many_chunks_or_one_of_any_stated_size(tmp_path):
    many = np.tile(POINTS, (2100, 1))
    tile(points=many).write(tmp_path / "a.laz")
    assert_allclose(io.read(tmp_path / "a.laz").points, many)
    tile().write(tmp_path / "a.laz")
    patch(tmp_path / "a.laz", laz_places(tmp_path / "a.laz")[0] + 12, "<I", 2**32 - 2)
    assert_allclose(io.read(tmp_path / "a.laz").points, POINTS)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record, points, table: (96, "<I", 2**32 - 1),
        lambda record, points, table: (100, "<I", 2**32 - 1),
        lambda record, points, table: (131, "<d", np.nan),
        lambda record, points, table: (243, "<I", 2**32 - 1),
        lambda record, points, table: (247, "<Q", 2**60),
        lambda record, points, table: (record, "<H", 9),
        lambda record, points, table: (record + 36, "<H", 0),
        lambda record, points, table: (points + 8 + 34, "<I", 2**32 - 1),
        lambda record, points, table: (table + 4, "<I", 2**32 - 1),
    ],
    ids=["offset", "records", "scale", "extended", "points", "compressor", "item", "layer", "chunks"],
)
def test_a_damaged_header_is_refused_in_one_line(tmp_path, capfd, damage):
    path = tmp_path / "a.laz"
    tile().write(path)
    patch(path, *damage(*laz_places(path)))
    with pytest.raises(InputError, match=r"^Cannot read .*a\.laz: it.*\.$"):
        io.read(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "damage", [(2, "<H", 0), (4, "B", 0), (112, "<d", np.nan)], ids=["size", "name", "scale"]
)
def test_a_damaged_description_of_extra_bytes_is_refused(tmp_path, damage):
    path = tmp_path / "a.las"
    tile(extra=[laspy.ExtraBytesParams("score", "u1", scales=np.ones(1), offsets=np.zeros(1))]).write(path)
    patch(path, path.read_bytes().index(b"score") - 4 + damage[0], *damage[1:])
    with pytest.raises(InputError, match="damaged in its"):
        io.read(path)


def test_coordinates_beyond_any_grid_are_refused(tmp_path):
    with pytest.raises(InputError, match="as large as these"):
        io.write(tmp_path / "a.las", io.PointCloud(POINTS * 1e306))


@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 7)])
def test_no_run_of_set_bits_makes_the_laz_decoder_print(tmp_path, capfd, version, point_format):
    path, values = tmp_path / "a.laz", np.random.default_rng(0).integers(0, 255, (8, 9))
    attributes = dict(zip(("intensity", "red", "green", "blue", "gps_time"), values[3:], strict=True))
    header = laspy.LasHeader(version=version, point_format=point_format)
    io.write(path, io.PointCloud(values[:3].T, attributes, las_header=header))
    content = path.read_bytes()
    for start in range(io.read(path).las_header.offset_to_point_data, len(content) - 4):
        path.write_bytes(content[:start] + b"\xff" * 4 + content[start + 4 :])
        with suppress(InputError):
            io.read(path)
    assert capfd.readouterr().err == ""
