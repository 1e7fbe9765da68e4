"""Other names for the columns whose own a format cannot hold."""

from collections.abc import Callable, Mapping


def prefixed(word: str, force: bool = False) -> str:
    """PDAL refuses a whole file for one name that does not start with a letter."""
    return word if word[:1].isalpha() and not force else f"field_{word}".removesuffix("_")


def distinct(
    words: Mapping[str, str], longest: int | None = None, key: Callable[[str], str] = str
) -> dict[str, str]:
    """Numbers the words whose keys repeat. A name that is already its own word keeps it."""
    chosen, taken = dict(words), set()
    for name in sorted(words, key=lambda name: words[name] != name):
        number = 1
        while key(chosen[name]) in taken:
            number += 1
            chosen[name] = f"{words[name][: longest and longest - 4]}_{number}"
        taken.add(key(chosen[name]))
    return chosen


def renamed(names: Mapping[str, str]) -> list[str]:
    """Takes each column's name in the file, and returns a sentence for each that differs from its own."""
    return [f"{name!r} is written as {word!r}." for name, word in names.items() if word != name]
