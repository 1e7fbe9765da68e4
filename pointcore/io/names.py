"""What a column means, whichever way a program spells its name."""

import re
from collections.abc import Iterable, Sequence

AXES = ("x", "y", "z")
COLOUR = ("red", "green", "blue")
NORMAL = ("nx", "ny", "nz")
SYNTHETIC = "synthetic"

AXIS_SPELLINGS = (
    ("x", "easting", "east", "longitude", "lon", "long", "lng"),
    ("y", "northing", "north", "latitude", "lat"),
    ("z", "elevation", "elev", "altitude", "alt", "height"),
)
SYNONYMS = {
    **dict(zip("rgb", COLOUR, strict=True)),
    **{f"{kind}{name}": name for kind in ("diffuse", "color") for name in COLOUR},
    **{f"normal{axis}": name for axis, name in zip(AXES, NORMAL, strict=True)},
    "class": "classification",
    "infrared": "nir",
}


def meaning(name: str) -> str:
    """Returns one spelling for "scalar_Return_Number", "ReturnNumber" and "return_number"."""
    bare = re.sub(r"^scalar_|\(.*\)|\[.*\]|[\W_]", "", name.lower())
    return SYNONYMS.get(bare, bare)


def find(names: Iterable[str], wanted: str) -> str | None:
    """Returns the name that is `wanted`, in that case or another, or else the first that means it."""
    matches = [name for name in names if meaning(name) == meaning(wanted)]
    return min(matches, key=lambda name: (name != wanted, name.lower() != wanted), default=None)


def find_all(names: Iterable[str], wanted: Sequence[str]) -> list[str] | None:
    found = [find(list(names), each) for each in wanted]
    return None if None in found else [name for name in found if name]


def axis_names(names: Sequence[str]) -> list[str] | None:
    """Returns the names of the three coordinates, if there is one of each."""
    axes = []
    for spellings in AXIS_SPELLINGS:
        matches = ([name for name in names if meaning(name) == spelling] for spelling in spellings)
        found = next(filter(None, matches), [])
        if len(found) != 1:
            return None
        axes += found
    return axes
