"""The classes that LAS defines for points."""

import numpy as np

from pointcore.io.cloud import PointCloud
from pointcore.io.names import find

FIELD = "classification"
NEVER_CLASSIFIED, UNCLASSIFIED, GROUND, BUILDING = 0, 1, 2, 6
NOISE = (7, 18)
# From the LAS 1.4 specification, table 17.
NAMES = {
    **dict(enumerate(["unclassified", "ground", "low_vegetation", "medium_vegetation"], 1)),
    **{5: "high_vegetation", 6: "building", 9: "water", 10: "rail", 11: "road"},
    **dict(enumerate(["wire_guard", "wire_conductor", "transmission_tower", "wire_connector", "bridge"], 13)),
}


def is_from_las(cloud: PointCloud) -> bool:
    """Only such a cloud has `withheld`, whatever its format now. In any other, a code may mean anything."""
    return find(cloud.attributes, "withheld") is not None


def is_noise(cloud: PointCloud) -> np.ndarray:
    """Marks the points that are withheld, or classed as noise."""
    withheld, classes = (find(cloud.attributes, name) for name in ("withheld", FIELD))
    if withheld is None:
        return np.zeros(len(cloud), bool)
    is_withheld = cloud.attributes[withheld] == 1
    return is_withheld | np.isin(cloud.attributes[classes], NOISE) if classes else is_withheld
