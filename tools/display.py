"""How the commands print."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def show_error(message: str) -> None:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)


def show_losses(output: Path, lost: Sequence[str]) -> None:
    if lost:
        print(f"The format of {output.name} cannot hold {', '.join(lost)}")


def show_table(corner: str, rows: Sequence[tuple[str, Mapping[str, str]]]) -> None:
    lines = [[corner, *rows[0][1]], *([name, *row.values()] for name, row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
