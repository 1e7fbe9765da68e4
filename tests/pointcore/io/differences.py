"""Holds a cloud that was read back against the original, and against what was said of the changes."""

import re

import numpy as np

from pointcore.io.cloud import is_text
from pointcore.io.crs import as_crs
from pointcore.io.names import COLOUR, meaning

# What a LAS point has whether or not the cloud does.
LAS_DEFAULTS = {"return_number": 1, "number_of_returns": 1}


def unreported(before, after, lost, notes):
    """Returns the differences that `lost` and `notes` do not name, or that are not as they say.

    Values are compared, and not their types, which text does not have.
    """
    if len(after) != len(before):
        return ["the number of points"]
    found = [] if _points_agree(before, after, lost, notes) else ["the coordinates"]
    words = {name: _word(name, after, notes) for name in before.attributes if name not in lost}
    for name, word in words.items():
        old, new = before.attributes[name], after.attributes.get(word)
        if new is None and _is_said_to_vanish(name, old, notes):
            continue
        if new is None or not _values_agree(name, old, new, notes):
            found.append(f"attribute {name!r}")
    standard = after.las_header.point_format.standard_dimension_names if after.las_header else ()
    blanks = dict.fromkeys(standard, 0) | LAS_DEFAULTS if after.las_header else {}
    for word, values in after.attributes.items():
        if word not in words.values() and not (word in blanks and (values == blanks[word]).all()):
            found.append(f"new attribute {word!r}")

    if as_crs(after.crs) != (None if "the coordinate system" in lost else as_crs(before.crs)):
        flattened = any("without its height axis" in note for note in notes)
        if not _same_system(after.crs, as_crs(before.crs).to_2d() if flattened else as_crs(before.crs)):
            found.append("the coordinate system")
    if not np.array_equal(after.viewpoint, None if "the viewpoint" in lost else before.viewpoint):
        found.append("the viewpoint")
    no_data = {
        words[name]: _as_stored(value, before.attributes[name])
        for name, value in before.no_data.items()
        if name in words and not {"the no-data values", f"the no-data value of {name}"} & set(lost)
    }
    if after.no_data != no_data:
        found.append("the no-data values")
    return found


def _as_stored(value, values):
    """In a column of float32, 0.1 stands for the float32 nearest to it."""
    return float(np.float32(value)) if values.dtype in (np.float16, np.float32) else value


def _same_system(new, old):
    """WKT 1 has no place for the order of the axes, and a file's x is always the easting."""
    return None not in (new, old) and new.equals(old, ignore_axis_order=True)


def _points_agree(before, after, lost, notes):
    old, new = before.points, after.points
    if np.array_equal(old, new, equal_nan=True):
        return True
    if moved := _search(r"Coordinates are written as float32.* move by (\S+) at most", notes):
        return _equal(new, old.astype(np.float32)) and np.allclose(new, old, 0, float(moved[1]), True)
    if after.las_header is None:
        return False
    # An integer times a scale, plus an offset, is rounded in float64.
    rounding = 4 * np.spacing(np.maximum(abs(old).max(axis=0), abs(after.las_header.offsets)))
    step = _search(r"digits of the coordinates below (\S+)", lost)
    return (abs(new - old) <= rounding + (float(step[1]) / 2 if step else 0)).all()


def _word(name, after, notes):
    start = f"{name!r} is written as "
    said = (word for word in after.attributes if f"{start}{word!r}." in notes)
    return next(said, name)


def _is_said_to_vanish(name, old, notes):
    if meaning(name) in COLOUR:
        return not old.any() and _search("Every colour is black", notes)
    return meaning(name) == "intensity" and _search("throughout reads back as none", notes)


def _values_agree(name, old, new, notes):
    if _equal(old, new):
        return True
    naming = [note for note in notes if repr(name) in note]
    if is_text(old):
        if _search("holds no words", naming) and not is_text(new):
            return all(
                cell.strip() in ("", "NA") or float(cell) == n for cell, n in zip(old, new, strict=True)
            )
        broken = [re.sub(r"\r\n?|\0", "\n", cell) for cell in old]
        return _search("line breaks", naming) and broken == new.tolist()
    if is_text(new):
        return False
    exact = old.astype(np.float64)
    if depth := _search(r"in 8 bits(?:, scaled from 0-(\d+))?", naming):
        white = int(depth[1] or 255)
        return _equal(new, exact // 256 if white == 65535 else np.rint(exact * (255 / white)))
    if stretch := _search(r"multiplied by ([\d,]+)", naming):
        return _equal(new, np.rint(exact * int(stretch[1].replace(",", ""))))
    if meaning(name) == "intensity" and _search("^Intensities", notes):
        known = np.isfinite(exact)
        if _search("scaled to PTS's", notes):
            exact = np.rint(np.interp(exact, (exact[known].min(), exact[known].max()), (-2048, 2047)))
        return _equal(new, np.where(known, exact, 0) if _search("written as 0", notes) else exact)
    rounded = [_search(r"written as (float\d+), rounded", [note]) for note in naming]
    return any(kind and _equal(new, exact.astype(kind[1])) for kind in rounded)


def _equal(old, new):
    """Python compares a 64-bit integer with a float exactly, which NumPy does not."""
    pairs = zip(old.ravel().tolist(), new.ravel().tolist(), strict=True)
    return all(a == b or (a != a and b != b) for a, b in pairs)


def _search(pattern, sentences):
    return next(filter(None, (re.search(pattern, sentence) for sentence in sentences)), None)
