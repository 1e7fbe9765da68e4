"""The error for a user's mistake, and the checks that raise it."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """A file, array or setting cannot be used. The message is one line that names the cause."""


class TooFewPoints(InputError):
    """A cloud is too small for a model. One piece of a larger scan is then left as it is."""


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"`{name}` must be a whole number from {minimum}, not {value!r}.")
    return int(value)


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}.")
    return value


def within(name: str, value: float, low: float, high: float = float("inf")) -> float:
    if not low <= value <= high:
        raise InputError(f"`{name}` must be between {low:g} and {high:g}, not {value!r}.")
    return value
