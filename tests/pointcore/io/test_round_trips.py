"""Random clouds through every ordered pair of formats: each difference is absent, or reported."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from pointcore import io
from pointcore.io.crs import LOCAL, as_crs
from pointcore.messages.errors import InputError
from tests.pointcore.io.differences import unreported

CLOUDS_PER_PAIR = 4
NAMES = (
    *("intensity", "Intensity", "classification", "class", "gps_time", "return_number", "scan_angle", "nir"),
    *("user_data", "label", "id", "ID", "X", "Z", "height", "easting", "lat", "n", "rgb", "rgba", "alpha"),
    *("red", "nx", "normal_x", "curvature", "column_4", "feature_0", "feature_1", "field_X", "_", "", " "),
    *("Range (m)", "Range_m", "(m)", "a,b", "a;b", 'say "a"', "a\nb", "a\tb", " a", "a:b", "a/b", "it's"),
    *("2nd", "7", "1.5", "nan", "#tag", "%", "=sum", "-a", "Stärke", "强度", "long" * 12, "long" * 13),
)
TYPES = (*"?bBhHiIqQefdg", "text", "text")
CELLS = ("oak", "é 道", "", " ", "a,b", 'a "b"', "a\nb", "a\rb", "#2", "=1+1", "'=1", "NA", "001", "1E2", "7")
COLOUR_NAMES = (("red", "green", "blue"), ("Red", "Green", "Blue"), "rgb", ("red", "green", "blue", "alpha"))
NORMAL_NAMES = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"), ("NormalX", "NormalY", "NormalZ"))
SYSTEMS = (
    *("EPSG:32633", "EPSG:4326", "EPSG:26910+6360", "EPSG:4979", "EPSG:8857"),
    "+proj=tmerc +lon_0=9.5 +x_0=1000 +ellps=GRS80",
)


def pick(random, choices):
    return choices[random.integers(len(choices))]


def random_points(random, count):
    scale, offset = pick(
        random, [(1, 0), (100, 0), (1e-9, 0), (1e9, 0), (300, [5e5, 5.4e6, 200]), (0.01, 47)]
    )
    points = random.normal(size=(count, 3)) * scale
    points = pick(random, [points, points.round(3), points.round(), points.astype(np.float32)]) + np.array(
        offset
    )
    if count and random.random() < 0.15:
        points[random.integers(count), : random.integers(1, 4)] = pick(random, [np.nan, np.inf])
    return points


def random_values(random, count):
    kind = pick(random, TYPES)
    if kind == "text":
        return random.choice(random.choice([*CELLS, "long " * 20], random.integers(1, 5)), count)
    if kind in "efdg":
        values = (random.normal(size=count) * pick(random, [1e-6, 1, 1000])).astype(kind) / 3
        values = pick(random, [values, abs(values), values.round()])
        values[random.random(count) < pick(random, [0, 0, 0.3, 1])] = pick(random, [np.nan, np.nan, -np.inf])
        return values
    if kind == "?" or random.random() < 0.5:
        return random.integers(0, pick(random, [1, 2, 7, 120]), count).astype(kind)
    return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, count, kind, endpoint=True)


def random_cloud(random):
    count, attributes = pick(random, [0, 1, 3, 12, 12, 40, 40]), {}
    if random.random() < 0.5:
        top, kind = pick(
            random, [(255, "B"), (255, "H"), (65535, "H"), (255, "q"), (1, "f"), (255, "d"), (0, "B")]
        )
        names = pick(random, COLOUR_NAMES)
        attributes |= zip(names, (random.random((len(names), count)) * top).astype(kind), strict=True)
    if random.random() < 0.4:
        normals = random.normal(size=(3, count))
        normals = (normals / np.linalg.norm(normals, axis=0)).astype(pick(random, "fd"))
        attributes |= zip(pick(random, NORMAL_NAMES), normals, strict=True)
    for _ in range(pick(random, [0, 1, 3, 8])):
        attributes[pick(random, NAMES)] = random_values(random, count)
    numbers = [name for name, values in attributes.items() if values.dtype.kind in "iuf"]
    return io.PointCloud(
        random_points(random, count),
        attributes,
        crs=pick(random, [None, None, LOCAL, as_crs(pick(random, SYSTEMS))]),
        viewpoint=pick(random, [None, random.normal(size=7)]),
        no_data={name: pick(random, [0, -9999, 0.1]) for name in numbers if random.random() < 0.15},
    )


def round_trip(path, cloud):
    lost = io.write(path, cloud)
    back = io.read(path)
    return back, lost, (*lost.notes, *back.notes)


@pytest.mark.parametrize(("first", "second"), list(product(io.WRITERS, repeat=2)))
def test_each_difference_is_reported(tmp_path, first, second):
    for seed in range(CLOUDS_PER_PAIR):
        cloud = random_cloud(np.random.default_rng([seed, *(first + second).encode()]))
        for path in (tmp_path / f"first{first}", tmp_path / f"second{second}"):
            if path.suffix in (".las", ".laz") and not np.isfinite(cloud.points).all():
                with pytest.raises(InputError, match="not finite"):
                    io.write(path, cloud)
                cloud = replace(cloud, points=np.nan_to_num(cloud.points, posinf=0))
            back, lost, notes = round_trip(path, cloud)
            assert unreported(cloud, back, lost, notes) == [], (seed, path.name, lost, notes)
            cloud = back


@pytest.mark.parametrize("suffix", [".las", ".ply", ".pcd", ".pts"])
def test_the_check_misses_neither_a_withheld_report_nor_a_further_change(tmp_path, suffix):
    colour = dict.fromkeys(("red", "green", "blue"), np.array([0.1, 0.5, 1]))
    attributes = {**colour, "a b": np.arange(3.0), "name": np.array(["a", "b", "c"])}
    cloud = io.PointCloud(np.eye(3) * 0.1, attributes, as_crs("EPSG:32633"), viewpoint=np.arange(7.0))
    back, lost, notes = round_trip(tmp_path / f"a{suffix}", cloud)
    assert unreported(cloud, back, lost, notes) == []
    for name in lost:
        assert unreported(cloud, back, set(lost) - {name}, notes), name
    for note in lost.notes:
        is_advice = note.startswith("PTS needs")
        assert is_advice or unreported(cloud, back, lost, set(notes) - {note}), note
    changes = [
        {"points": back.points + 1e-7},
        {"crs": as_crs("EPSG:32634")},
        {"viewpoint": np.ones(7)},
        {"no_data": {"red": 0}},
        {"attributes": back.attributes | {"extra": np.zeros(3)}},
        *({"attributes": back.attributes | {name: values + 1}} for name, values in back.attributes.items()),
    ]
    for change in changes:
        assert unreported(cloud, replace(back, **change), lost, notes), change
