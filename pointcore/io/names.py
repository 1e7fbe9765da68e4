"""What a column means, whichever way a program spells its name."""

import re
from collections.abc import Collection, Iterable, Sequence

AXES = ("x", "y", "z")
COLOUR = ("red", "green", "blue")
NORMAL = ("nx", "ny", "nz")
SYNTHETIC = "synthetic"

AXIS_SPELLINGS = (
    ("x", "easting", "east", "longitude", "lon", "long", "lng"),
    ("y", "northing", "north", "latitude", "lat"),
    ("z", "elevation", "elev", "altitude", "alt", "height"),
)
# These count only where the usual spellings do not give all three: a column "n" or "h" may be anything.
OTHER_HORIZONTAL = (("e", "n"), ("rechtswert", "hochwert"), ("ost", "nord"))
OTHER_VERTICAL = ("h", "ht", "el", "rl", "u", "up", "level", "höhe", "hoehe", "depth")
# A lone column after x and y is z, unless it is one of these.
NO_HEIGHT = ("id", "fid", "index", "name", "point", "code", "label", "classification", "intensity", "time")
# What stands before or after an axis, as in "pos_x", "X_m" and "LON_CENTRE", or before its number.
AFFIX = "(points?|pos(ition)?|coord(inate)?s?|xyz|cent(re|er)|world|local|global|utm|[mc]?m|ft|deg)"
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
    meanings = [meaning(name) for name in names]

    def first(patterns: Iterable[str]) -> str | None:
        for pattern in patterns:
            found = [name for name, word in zip(names, meanings, strict=True) if re.fullmatch(pattern, word)]
            if found:
                found = [name for name in found if name == pattern] or found
                return found[0] if len(found) == 1 else None
        return None

    x, y, z = (
        first([*words, *(f"{AFFIX}{word}|{word}{AFFIX}" for word in words), f"{AFFIX}{number}"])
        for number, words in enumerate(AXIS_SPELLINGS)
    )
    for east, north in OTHER_HORIZONTAL:
        if not (x or y):
            x, y = first([east]), first([north])
            x, y = (x, y) if x and y else (None, None)
    if x and y and not z:
        others = [name for name in names if name not in (x, y)]
        lone = others == [names[-1]] and meaning(others[0]) not in NO_HEIGHT
        z = others[0] if lone else first(OTHER_VERTICAL)
    return [x, y, z] if x and y and z else None


def axis_notes(axes: Sequence[str]) -> tuple[str, ...]:
    """Returns a note on which columns were taken for the coordinates, unless their names leave no doubt."""
    usual = all(meaning(name) in words for name, words in zip(axes, AXIS_SPELLINGS, strict=True))
    return () if usual else (f"{', '.join(map(repr, axes))} were taken as x, y, z.",)


def subject(names: Collection[str]) -> str:
    """Returns the start of a sentence about some columns: "'a' is", or "'a', 'b' are"."""
    return f"{', '.join(map(repr, names))} {'is' if len(names) == 1 else 'are'}"
