"""Shows a dataclass of settings where a programmer looks: in a signature and in a docstring."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from pointcore.settings.fields import Settings

Documented = TypeVar("Documented", bound=Callable[..., Any])
PLACE = "{settings}"


def documents(*groups: type[Settings]) -> Callable[[Documented], Documented]:
    """Lists the groups' settings where a docstring says `{settings}`, and in place of `**settings`."""

    def decorate(target: Any) -> Any:
        signature = inspect.signature(vars(target).get("__init__", target))
        takes_all = "settings" in signature.parameters
        rules = {name: rule for group in groups for name, rule in group.rules().items()}
        rules = {name: rule for name, rule in rules.items() if takes_all or name in signature.parameters}
        lines = "\n".join(f"{name}: {rule.help}" for name, rule in rules.items())
        text = inspect.cleandoc(target.__doc__ or "")
        target.__doc__ = text.replace(PLACE, textwrap.indent(lines, "    ").lstrip())
        if takes_all:
            keywords = {
                name: p for group in groups for name, p in inspect.signature(group).parameters.items()
            }
            named = {name: p for name, p in signature.parameters.items() if name != "settings"}
            merged = [*named.values(), *(p for name, p in keywords.items() if name not in named)]
            target.__signature__ = signature.replace(parameters=merged)
        return target

    return decorate
