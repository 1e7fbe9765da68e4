"""The flags, help and one-line errors of every command. Importing this does not import TensorFlow."""

import re
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from absl import flags

from pointcore.errors import InputError
from tools.display import show_error
from tools.environment import quieten_tensorflow

HELP = {"-h", "--help", "-help", "--helpfull"}


def run(
    description: str | None,
    values: flags.FlagValues,
    command: Callable[[], None],
    arguments: Sequence[str] | None = None,
    expand: Callable[[list[str]], list[str]] = list,
) -> None:
    """Parses the flags into `values` and calls `command`.

    Args:
        expand: Rewrites the arguments before they are parsed.
    """
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if HELP & set(arguments):
        print(description, *map(_describe, dict.fromkeys(values[name] for name in values)), sep="\n")
        print("  --flagfile\n      Reads flags from a file, one a line. Later flags win.")
        return
    values.unparse_flags()
    try:
        if unexpected := values(["", *expand(arguments)])[1:]:
            raise flags.Error(f"Unexpected argument {unexpected[0]!r}: flags look like --name=value")
    except (flags.Error, InputError, UnicodeDecodeError) as error:
        _fail(f"{str(error).rstrip('.')}. See --help.", 2)
    quieten_tensorflow()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed, as on Ctrl-C.
    try:
        command()
    except (InputError, OSError) as error:
        _fail(re.sub(r"^\[Errno \w+\] ", "", str(error)), 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)


def require(values: flags.FlagValues, name: str) -> None:
    if not values[name].value:
        raise InputError(f"--{name} is required. See --help.")


def refuse(values: flags.FlagValues, names: Iterable[str], subject: str) -> None:
    """A flag that would be ignored is a mistake."""
    for name in names:
        if values[name].value is not None:
            raise InputError(f"--{name} does not apply to {subject}.")


def define_model(values: flags.FlagValues, default: str) -> None:
    flags.DEFINE_string("model", default, "A shipped preset, a preset folder or a run folder.", values)


def load_model(values: flags.FlagValues) -> Any:
    """Returns the model of `--model`, whichever of the three it is."""
    import gcnma
    import pcgat
    from pointcore.presets import load_any

    return load_any(values.model, [gcnma.GCNMA, pcgat.Classifier, pcgat.PartSegmenter])


def define_list(kind: type, name: str, default: None, meaning: str, flag_values: flags.FlagValues) -> None:
    class Parser(flags.ArgumentParser):
        def parse(self, argument: str) -> tuple[Any, ...]:
            return tuple(kind(item.strip()) for item in argument.split(",") if item)

    flags.DEFINE(Parser(), name, default, meaning, flag_values)


def define_up_axis(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "up_axis", None, ["y", "z"], "y or z: what is up in the data, if not the model's.", values
    )


def _describe(flag: flags.Flag) -> str:
    default = "" if flag.default in (None, "") else f"={flag.default}"
    name = f"[no]{flag.name}" if flag.boolean else flag.name + default
    return f"  --{name}\n      {flag.help}"


def _fail(message: str, status: int) -> NoReturn:
    show_error(message)
    sys.exit(status)
