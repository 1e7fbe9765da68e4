"""The console script: `gcnma-pcgat VERB [flags]`."""

import importlib
import sys

from tools.cli import HELP

VERBS = ("upsample", "train", "evaluate", "predict", "export", "table")
USAGE = f"Usage: gcnma-pcgat {{{','.join(VERBS)}}} [--help]"


def main() -> None:
    verb, *arguments = sys.argv[1:] or [""]
    if verb in HELP:
        print(USAGE)
    elif verb in VERBS:
        importlib.import_module(f"tools.{verb}").main(arguments)
    else:
        sys.exit(f"Unknown command {verb!r}. {USAGE}" if verb else USAGE)


if __name__ == "__main__":
    main()
