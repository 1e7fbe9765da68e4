"""The flags of `tools.train`. Each is the keyword of that name in `gcnma.train` or `pcgat.train`.

They have no defaults here, so that each default stands once, in the library.
"""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from absl import flags

from pointcore.training.settings import TrainingSettings
from tools import cli

Table = list[tuple[str, Any, str]]

SHARED: Table = [
    ("init", str, "A preset or run to fine-tune, on the same or other classes."),
    ("cache_dir", str, "Where prepared data is kept (default: the user's cache folder)."),
    *((field.name, field.type, field.metadata["help"]) for field in fields(TrainingSettings)),
    ("k", int, "Neighbours of each graph convolution."),
]

UPSAMPLING: Table = [
    ("ratio", int, "Model: output points for each input point."),
    ("channels", int, "Model: width of the features."),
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
    ("point_values", int, "Departure: points in space that each attention head passes between frames."),
    ("refinements", int, "Departure: rounds in which the new points see each other, and move."),
    ("anchors", bool, "Departure: the model also learns to fill in between points that are kept."),
    ("plane_weight", float, "Departure: weight in the loss of the distance to the true tangent planes."),
    ("core", float, "Departure: the inner share of each patch that the loss scores."),
    ("forward_weight", float, "Departure: weight in the loss of the distances from the prediction."),
    ("tail_weight", float, "Departure: weight in the loss of the worst holes and strays."),
    ("log_loss", bool, "Departure: the loss is each patch's logarithm."),
    ("patch_size", int, "Patches: input points."),
    ("truth_ratio", int, "Patches: true points for each input point."),
    ("shape_points", list[int], "Patches: densities to cut at, as input points over a whole shape."),
    ("patches_per_shape", int, "Patches: cut from each shape at each density."),
    ("generated_shapes", int, "Patches: generated solids and thin structures to add to the data's shapes."),
    ("open_fraction", float, "Patches: share of the samplings of a shape that have holes cut into them."),
    ("scan_line_fraction", float, "Patches: share of inputs drawn from the truth along parallel lines."),
    ("uneven_fraction", float, "Patches: share of inputs drawn at random from the truth."),
    ("uneven_spread", float, "Patches: width of the bell curve that weights that draw."),
    ("noisy_fraction", float, "Patches: share of inputs that get noise."),
    ("noise", list[float], "Patches: range of the noise's sigma in patch radii, such as 0,0.03."),
    ("outlier_fraction", float, "Patches: share of inputs with a few points thrown off the surface."),
    ("anchored_fraction", float, "Patches: with --anchors, the share whose input is to be kept."),
    ("rotate", bool, "Patches: random orientation."),
    ("scale", list[float], "Patches: range of a random scale, such as 0.8,1.2."),
]

LABELLING: Table = [
    ("gafm", bool, "Model: the global attention module."),
    ("effm", bool, "Model: error-feedback fusion, in place of concatenation."),
    ("dropout", float, "Model: dropout rate in the head."),
    ("dynamic_graph", bool, "Departure: rebuilds the graph on the features."),
    ("linear_edges", bool, "Departure: no activation on AGConv's edges."),
    ("align", bool, "Departure: turns each cloud onto its principal axes."),
    ("label_smoothing", float, "Loss: share of the probability spread over all labels."),
    ("num_points", int, "Data: points sampled from each cloud."),
    ("oversampling", int, "Data: they are drawn from this many times as many even points."),
    ("attributes", list[str], "Data: extra channels, such as nx,ny,nz,red,green,blue."),
    ("up_axis", str, "Data: y or z, where the layout does not say (default: z)."),
    ("stretch", float, "Augmentation: largest factor by which an axis is scaled."),
    ("rotation", str, "Augmentation: none, up or any."),
    ("mirror", bool, "Augmentation: flips the level axes."),
    ("jitter", float, "Augmentation: sigma of the noise, in cloud radii."),
]


def define(values: flags.FlagValues) -> None:
    definers: dict[Any, Callable[..., Any]] = {
        bool: flags.DEFINE_boolean,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        str: flags.DEFINE_string,
        list[int]: functools.partial(cli.define_list, int),
        list[float]: functools.partial(cli.define_list, float),
        list[str]: functools.partial(cli.define_list, str),
    }
    for scope, table in (("", SHARED), ("[upsampling] ", UPSAMPLING), ("[pcgat] ", LABELLING)):
        for name, kind, meaning in table:
            definers[kind](name, None, scope + meaning, flag_values=values)


def given(values: flags.FlagValues, table: Table) -> dict[str, Any]:
    return {name: values[name].value for name, _, _ in table if values[name].value is not None}
