"""The arguments that upsampling an array and upsampling a file share."""

from typing import TypeAlias

from gcnma.scan_lines.model import LineFiller
from gcnma.upsampler import Upsampler
from pointcore.messages.errors import InputError
from pointcore.models import loading
from pointcore.tasks.registry import task_named, tasks

DEFAULT_PRESET = "gcnma_x4"

ModelLike: TypeAlias = loading.ModelLike | None


def resolve_model(model: ModelLike) -> Upsampler:
    return loading.resolve(DEFAULT_PRESET if model is None else model, tasks("upsample"))


def resolve_line_model(model: loading.ModelLike) -> LineFiller:
    return loading.resolve(model, [task_named(LineFiller.task)])


def check_total(total: int, present: int, limit: int, name: str) -> None:
    if total > limit:
        raise InputError(f"{name} would have {total:,} points, past the limit of {limit:,}.")
    if total < present:
        raise InputError(f"{name} has {present:,} points already, more than the {total:,} asked for.")
