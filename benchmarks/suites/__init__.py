"""Each module has `run(options)`, which prints its comparisons."""

import argparse
import importlib
import logging

from tools.environment import reuse_memory

SUITES = ("ops", "layers", "classification", "upsampling", "scenes", "training", "serving", "commands")


def run_suite(name: str, options: argparse.Namespace) -> None:
    if name == "training":  # As its command would, before TensorFlow first allocates.
        reuse_memory()
    from benchmarks.machine import describe  # Here, so that `--help` does not wait for TensorFlow.

    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # It takes each new rival for a retrace.
    print(f"\n# {name}: {describe()}", flush=True)
    importlib.import_module(f"benchmarks.suites.{name}").run(options)
