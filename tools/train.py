"""Trains a model into a run folder. The same command resumes a stopped run.

Model and patch flags that are not given take the paper's values; the run's flags.cfg lists them all.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from absl import flags

from pointcore.errors import one_of
from pointcore.training.settings import TrainingSettings
from tools import cli

RECIPES = Path(__file__).parent / "configs"


def _define_list(kind: type, name: str, default: None, meaning: str, flag_values: flags.FlagValues) -> None:
    class Parser(flags.ArgumentParser):
        def parse(self, argument: str) -> tuple[Any, ...]:
            return tuple(map(kind, argument.split(",")))

    flags.DEFINE(Parser(), name, default, meaning, flag_values)


DEFINE: dict[Any, Callable[..., Any]] = {
    bool: flags.DEFINE_boolean,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    list[int]: functools.partial(_define_list, int),
    list[float]: functools.partial(_define_list, float),
}

# Each is the keyword of that name in `gcnma.train`, which holds the defaults.
UPSAMPLING_FLAGS: list[tuple[str, Any, str]] = [
    ("cache_dir", str, "Where patches cut from shapes are kept (default: the user's cache folder)."),
    ("ratio", int, "Model: output points for each input point."),
    ("channels", int, "Model: width of the features."),
    ("k", int, "Model: neighbours of each graph convolution."),
    ("dilations", list[int], "Model: dilations of the graph branches, such as 1,2."),
    ("num_fems", int, "Model: feature extraction modules."),
    ("multi_head_attention", bool, "Model: multi-head attention in each FEM."),
    ("num_heads", int, "Model: attention heads."),
    ("key_dim", int, "Model: width of a head."),
    ("mask", str, "Model: the attention mask: curve, input, nearest or none."),
    ("mask_width", int, "Model: the band's diagonals on each side, or the number of nearest points."),
    ("fem_channel_attention", bool, "Model: channel attention in each FEM."),
    ("upsampler_channel_attention", bool, "Model: channel attention in the upsampler."),
    ("renormalize", bool, "Departure: masks before the softmax."),
    ("layer_norm", bool, "Departure: layer normalisation in each FEM."),
    ("local_offsets", bool, "Departure: neighbour offsets in, offsets from the parent out."),
    ("local_frames", bool, "Departure: those offsets along each neighbourhood's principal axes."),
    ("plane_weight", float, "Departure: weight in the loss of the distance to the true tangent planes."),
    ("patch_size", int, "Patches: input points."),
    ("truth_ratio", int, "Patches: true points for each input point."),
    ("shape_points", list[int], "Patches: densities to cut at, as input points over a whole shape."),
    ("patches_per_shape", int, "Patches: cut from each shape at each density."),
    ("uneven_fraction", float, "Patches: share of inputs drawn at random from the truth."),
    ("uneven_spread", float, "Patches: width of the bell curve that weights that draw."),
    ("noisy_fraction", float, "Patches: share of inputs that get noise."),
    ("noise", list[float], "Patches: range of the noise's sigma in patch radii, such as 0,0.03."),
    ("rotate", bool, "Patches: random orientation."),
    ("scale", list[float], "Patches: range of a random scale, such as 0.8,1.2."),
]

FLAGS = flags.FlagValues()
flags.DEFINE_enum("task", "upsampling", ["upsampling"], "What to train.", FLAGS)
flags.DEFINE_string(
    "recipe", None, "A packaged flagfile, such as gcnma_pu1k. Other flags override it.", FLAGS
)
flags.DEFINE_string(
    "data", "", "An HDF5 file, or a folder of meshes or scans (default: generated shapes).", FLAGS
)
flags.DEFINE_string("run_dir", "runs/default", "The run folder.", FLAGS)
for field in fields(TrainingSettings):
    DEFINE[field.type](field.name, field.default, field.metadata["help"], flag_values=FLAGS)
for name, kind, meaning in UPSAMPLING_FLAGS:
    DEFINE[kind](name, None, meaning, flag_values=FLAGS)


def train() -> None:
    cli.require(FLAGS, "run_dir")
    settings = {field.name: FLAGS[field.name].value for field in fields(TrainingSettings)}
    TrainingSettings(**settings)  # Refuses a wrong value before TensorFlow loads.
    options = {name: FLAGS[name].value for name, _, _ in UPSAMPLING_FLAGS if FLAGS[name].value is not None}

    import gcnma

    report = functools.partial(print, flush=True)
    progress = gcnma.train(FLAGS.run_dir, FLAGS.data, report=report, **settings, **options)
    print(f"Finished at step {progress.step}. Use the best model with --model={FLAGS.run_dir}")


def _with_recipe(arguments: list[str]) -> list[str]:
    """Puts the recipe's flagfile first, so that every other flag overrides it."""
    FLAGS(["", *arguments])
    if FLAGS.recipe is None:
        return arguments
    recipes = sorted(path.stem for path in RECIPES.glob("*.cfg"))
    return [f"--flagfile={RECIPES / one_of('recipe', FLAGS.recipe, recipes)}.cfg", *arguments]


def main(arguments: Sequence[str] | None = None) -> None:
    cli.run(__doc__, FLAGS, train, arguments, _with_recipe)


if __name__ == "__main__":
    main()
