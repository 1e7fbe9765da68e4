"""The arguments that upsampling an array and upsampling a file share."""

import functools
import math
from numbers import Real

from gcnma.model import GCNMA
from gcnma.upsampling.densifier import MAX_RATIO
from pointcore.atomic import PathLike
from pointcore.errors import InputError, whole_number

DEFAULT_PRESET = "gcnma_x4"

ModelLike = GCNMA | PathLike | None


def resolve_model(model: ModelLike) -> GCNMA:
    if isinstance(model, GCNMA):
        return model
    return _default_model() if model in (None, DEFAULT_PRESET) else GCNMA.from_preset(model)


@functools.cache
def _default_model() -> GCNMA:
    return GCNMA.from_preset(DEFAULT_PRESET)


def check_amount(ratio: float | None, count_name: str, count: int | None, max_distance: float | None) -> None:
    if ratio is not None and count is not None:
        raise InputError(f"Give `ratio` or `{count_name}`, not both.")
    if ratio is not None and not (isinstance(ratio, Real) and 1 < ratio <= MAX_RATIO):
        raise InputError(f"`ratio` must be above 1 and within the limit of {MAX_RATIO:,}, not {ratio!r}.")
    if count is not None:
        whole_number(count_name, count)
    if max_distance is not None and not 0 < max_distance <= math.inf:
        raise InputError(f"`max_distance` must be above 0, not {max_distance!r}.")


def check_total(total: int, present: int, limit: int, name: str) -> None:
    if total > limit:
        raise InputError(f"{name} would have {total:,} points, past the limit of {limit:,}.")
    if total < present:
        raise InputError(f"{name} has {present:,} points already, more than the {total:,} asked for.")
