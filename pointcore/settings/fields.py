"""Typed settings. Each stands once, as a field with its default, help and limits."""

import functools
import math
import os
import types
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar, Self, get_args, get_origin

import numpy as np

from pointcore.messages.errors import InputError, one_of, whole_number, within


@dataclass(frozen=True)
class Rule:
    """What a field says of its setting, besides the type and default.

    Attributes:
        help: One line for `--help`.
        least, most: Limits of a number, or of each in a list.
        choices: The texts allowed.
        cached: The setting changes the data that is prepared into the cache.
        adjustable: It may change when a run resumes.
        recorded: It is written to a run's `flags.cfg`.
        formerly: Its value in what was stored before the setting existed, where that is not the default.
    """

    help: str
    least: float = 0
    most: float = math.inf
    choices: tuple[str, ...] = ()
    cached: bool = False
    adjustable: bool = False
    recorded: bool = True
    formerly: Any = None


def setting(default: Any, help: str, **rule: Any) -> Any:
    """Declares a field. A new one's default, or else its `formerly`, must keep stored runs' behaviour."""
    return field(default=default, metadata={"rule": Rule(help, **rule)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A group of settings, which checks its values.

    A subclass that names a command, as in `class Patches(Settings, command="train")`, gives that command a
    flag for each of its own fields, under the first line of its docstring. A subclass may restate a field
    with a plain default. A field with no `setting` anywhere is for Python alone.
    """

    groups: ClassVar[dict[str, list[type["Settings"]]]] = defaultdict(list)

    def __init_subclass__(cls, command: str | Iterable[str] = ()) -> None:
        for name in [command] if isinstance(command, str) else command:
            Settings.groups[name].append(cls)

    def __post_init__(self) -> None:
        rules = self.rules()
        for each in fields(self):
            if each.name in rules:
                value = _checked(each.name, getattr(self, each.name), each.type, rules[each.name])
                object.__setattr__(self, each.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    @classmethod
    @functools.cache
    def rules(cls) -> Mapping[str, Rule]:
        declared = [each for base in cls.__mro__ if issubclass(base, Settings) for each in fields(base)]
        return {each.name: each.metadata["rule"] for each in reversed(declared) if each.metadata}

    @classmethod
    def former_values(cls) -> dict[str, Any]:
        return {name: rule.formerly for name, rule in cls.rules().items() if rule.formerly is not None}

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """Returns the settings from those of the values that are its own."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    @classmethod
    def exactly(cls, values: Mapping[str, Any], subject: str) -> Self:
        """As `pick`, but refuses a value that would be ignored."""
        refuse([name for name in values if name not in cls.names()], subject)
        return cls(**values)

    def cache_key(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, rule in sorted(self.rules().items()) if rule.cached}


def refuse(names: Iterable[str], subject: str) -> None:
    for name in names:
        raise InputError(f"--{name} does not apply to {subject}.")


def plain_type(kind: Any) -> Any:
    """Returns the first type of a union, which is the one that a flag's text becomes."""
    return get_args(kind)[0] if isinstance(kind, types.UnionType) else kind


def item_type(kind: Any) -> type | None:
    """Returns the type of a list's items, or None for any other type."""
    return get_args(kind)[0] if get_origin(kind) else None


def _checked(name: str, value: Any, kind: Any, rule: Rule) -> Any:
    if value is None and types.NoneType in get_args(kind):
        return None
    kind = plain_type(kind)
    if item := item_type(kind):
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"`{name}` must be a list, not {value!r}.")
        return tuple(_checked(name, each, item, rule) for each in value)
    if kind is str:
        text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        return one_of(name, text, rule.choices) if rule.choices else text
    if kind is int:
        return int(within(name, whole_number(name, value, int(rule.least)), rule.least, rule.most))
    if not isinstance(value, Real | np.bool_):
        raise InputError(
            f"`{name}` must be {'True or False' if kind is bool else 'a number'}, not {value!r}."
        )
    return bool(value) if kind is bool else within(name, float(value), rule.least, rule.most)
