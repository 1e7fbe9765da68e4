"""`get_config` for classes that keep each constructor argument under its own name."""

import inspect
from collections.abc import Mapping
from typing import Any

from pointcore.settings.fields import Settings


class Configurable:
    """A class whose config is its arguments.

    Attributes:
        former_arguments: The values of those that a stored config lacks, where not the defaults.
    """

    former_arguments: Mapping[str, Any] = {}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return super().from_config({**cls.former_arguments, **config})  # type: ignore[misc]

    @classmethod
    def argument_names(cls) -> list[str]:
        """Returns the named arguments of the constructor, and of those that it passes keywords to."""
        own = [base for base in cls.__mro__ if issubclass(base, Configurable) and "__init__" in vars(base)]
        parameters = [p for base in own for p in inspect.signature(base.__init__).parameters.values()]
        return list(
            dict.fromkeys(p.name for p in parameters if p.kind is not p.VAR_KEYWORD and p.name != "self")
        )

    def keep(self, group: type[Settings], arguments: Mapping[str, Any]) -> None:
        """Checks the constructor's arguments that are settings of this group, and keeps each by its name."""
        for name, value in vars(group.pick(arguments)).items():
            setattr(self, name, value)

    def arguments(self) -> dict[str, Any]:
        """Returns the constructor's arguments, defaults included, as JSON would hold them."""
        return {name: _plain(getattr(self, name)) for name in self.argument_names() if hasattr(self, name)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.arguments()}  # type: ignore[misc]


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
