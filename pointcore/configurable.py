"""`get_config` for classes that keep each constructor argument under its own name."""

import inspect
from typing import Any


class Configurable:
    def arguments(self) -> dict[str, Any]:
        """Returns every named argument of the constructor, defaults included."""
        parameters = inspect.signature(type(self).__init__).parameters.values()
        names = [p.name for p in parameters if p.kind is not p.VAR_KEYWORD and p.name != "self"]
        values = {name: getattr(self, name) for name in names if hasattr(self, name)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.arguments()}  # type: ignore[misc]
