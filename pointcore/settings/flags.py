"""Settings as flags: their definitions, their help, and the text of a flagfile."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from absl import flags

from pointcore.messages.errors import InputError
from pointcore.settings.fields import Rule, Settings, item_type, plain_type

DEFINERS = {
    bool: flags.DEFINE_boolean,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


class _ListParser(flags.ArgumentParser):
    def __init__(self, kind: type) -> None:
        self.kind = kind

    def parse(self, argument: str) -> tuple[Any, ...]:
        return tuple(self.kind(item.strip()) for item in argument.split(",") if item)


def parse(groups: Iterable[type[Settings]], arguments: Iterable[str]) -> dict[str, Any]:
    """Returns the value of each flag that the arguments, or their flagfiles, give."""
    values = flags.FlagValues()
    for name, kind in {each.name: plain_type(each.type) for g in groups for each, _ in _flags_of(g)}.items():
        if item := item_type(kind):
            flags.DEFINE(_ListParser(item), name, None, "", values)
        else:
            DEFINERS[kind](name, None, "", flag_values=values)  # type: ignore[operator]
    try:
        if unexpected := values(["", *arguments])[1:]:
            raise flags.Error(f"Unexpected argument {unexpected[0]!r}: flags look like --name=value")
    except (flags.Error, UnicodeDecodeError) as error:
        raise InputError(f"{str(error).rstrip('.')}.") from None
    return {name: values[name].value for name in values if values[name].present}


def read(groups: Iterable[type[Settings]], path: Path) -> dict[str, Any]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        return parse(groups, [line.strip() for line in lines if line.strip().startswith("-")])
    except (InputError, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def as_flag(name: str, value: Any) -> str:
    """Returns the line of a flagfile that `parse` reads back as this value."""
    items = value if isinstance(value, list | tuple) else [value]
    line = f"--{name}=" + ",".join(
        str(item).lower() if isinstance(item, bool) else str(item) for item in items
    )
    if line.strip().splitlines() != [line]:
        raise InputError(
            f"`{name}` must be one line with no space at its end, not {line.partition('=')[2]!r}."
        )
    return line


def describe(group: type[Settings]) -> str:
    """Returns a group's part of `--help`."""
    lines = [inspect.cleandoc(group.__doc__ or "").partition("\n")[0].rstrip(".") + ":"]
    for each, rule in _flags_of(group):
        if plain_type(each.type) is bool:
            lines.append(f"  --[no]{each.name} (default: {'on' if each.default else 'off'})")
        else:
            lines.append(
                f"  --{each.name}" if each.default is None else f"  {as_flag(each.name, each.default)}"
            )
        if each.metadata:
            lines.append(f"      {rule.help}" + f" One of {', '.join(rule.choices)}." * bool(rule.choices))
    return "\n".join(lines)


def _flags_of(group: type[Settings]) -> Iterator[tuple[Field[Any], Rule]]:
    own, rules = inspect.get_annotations(group), group.rules()
    return ((each, rules[each.name]) for each in fields(group) if each.name in own and each.name in rules)
