"""Times the library beside its peers, in one run and on the same cores. It needs Linux."""

import argparse
import multiprocessing
import sys
from pathlib import Path

from benchmarks.suites import SUITES, run_suite
from tools.environment import quieten_tensorflow


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", action="append", choices=SUITES, help="Runs only this. May be repeated.")
    parser.add_argument("--upsampler", default="gcnma_x4", help="A preset or run.")
    parser.add_argument(
        "--peers", type=Path, help="A folder of Python files with `upsample(points)` in each."
    )
    parser.add_argument("--scan", type=Path, help="A large scan, to time tools.upsample on.")
    parser.add_argument(
        "--tile", type=Path, help="An airborne tile to label copies of. By default, a generated one."
    )
    options = parser.parse_args()
    quieten_tensorflow()
    failed = []
    for name in options.suite or SUITES:  # A process each, so that none inherits another's memory.
        process = multiprocessing.get_context("spawn").Process(target=run_suite, args=(name, options))
        process.start()
        process.join()
        failed += [name] * bool(process.exitcode)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
