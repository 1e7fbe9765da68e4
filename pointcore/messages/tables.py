"""Tables of text."""

from collections.abc import Mapping, Sequence


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Lines up the first column on the left, and the others on the right."""
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines]


def table(corner: str, rows: Sequence[tuple[str, Mapping[str, str]]]) -> list[str]:
    """Returns the lines of named rows, whose cells are by column name."""
    return aligned([[corner, *rows[0][1]], *([name, *row.values()] for name, row in rows)])
