from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from gcnma import layers
from gcnma.frames import EDGE_CHANNELS, Frames, local_frames
from gcnma.layers.dgcb import as_dilations
from gcnma.layers.refinement import Refinement
from gcnma.masks import band_mask, curve_positions, nearest_mask
from pointcore.backend import built, register
from pointcore.errors import InputError, one_of, whole_number
from pointcore.layers.base import dense, sublayer
from pointcore.ops.neighbours import knn
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import as_cloud, size
from pointcore.presets import PresetModel

MASKS = ("curve", "input", "nearest", "none")


@register
class GCNMA(PresetModel):
    """Upsamples patches of a point cloud. With no arguments, the network of the paper.

    Chen, Qiu, Zhang and Bai, "Graph Convolution Point Cloud Super-Resolution Network Based on Mixed
    Attention Mechanism", Electronics 12(10):2196, 2023. For whole clouds, use `gcnma.upsample`.

    Args:
        ratio: Output points for each input point, from 2.
        channels: Width of the features.
        k: Neighbours of each graph convolution.
        dilations: Of the graph branches in each FEM.
        num_fems: Number of feature extraction modules (Table 1).
        multi_head_attention: In each FEM (Table 4).
        num_heads: Number of attention heads.
        key_dim: Width of a head. None divides `channels` among them.
        mask: "curve" lays the paper's band along a space-filling curve, and "input" along the input's
            order. "nearest" keeps each point's nearest points. "none" or None keeps all (Tables 2, 4).
        mask_width: The band's diagonals on each side, or the number of nearest points (Table 2).
            None is no mask.
        fem_channel_attention, upsampler_channel_attention: Where channel attention is (Tables 3, 4).
        patch_size: Points in the patches that the model is trained on. See `widest_patch`.
        renormalize: Departure: masks before the softmax.
        layer_norm: Departure: normalises the features in each FEM.
        local_offsets: Departure: reads neighbour offsets in units of the local spacing, and gives each
            new point as an offset from its parent.
        local_frames: Departure: takes those offsets along each neighbourhood's principal axes.
        point_values: Departure: points in space that each attention head passes between those frames.
        refinements: Departure: rounds in which the new points see each other, and move.
        anchors: Departure: the model can be asked to keep its input among the new points.

    Call:
        points: `(batch, points, 3)`, centred and scaled to radius 1 unless `local_offsets` is on. With
            `anchors`, also a dict of those "points" and `(batch,)` booleans "anchored": where true, each
            point is its own first child.
        lengths: `(batch,)` real rows of a padded batch. The output's are `ratio` times as many.
        return_features: Also returns the `(batch, points, channels)` fused features.

    Returns:
        `(batch, ratio × points, 3)`. The children of point `i` start at row `i × ratio`.

    >>> GCNMA()(tf.random.normal((2, 256, 3))).shape
    TensorShape([2, 1024, 3])
    """

    shipped_presets = Path(__file__).parent / "presets"

    def __init__(
        self,
        ratio: int = 4,
        *,
        channels: int = 192,
        k: int = 20,
        dilations: Sequence[int] = (1, 2),
        num_fems: int = 3,
        multi_head_attention: bool = True,
        num_heads: int = 4,
        key_dim: int | None = None,
        mask: str | None = "curve",
        mask_width: int | None = 64,
        fem_channel_attention: bool = True,
        upsampler_channel_attention: bool = True,
        patch_size: int = 256,
        renormalize: bool = False,
        layer_norm: bool = False,
        local_offsets: bool = False,
        local_frames: bool = False,
        point_values: int = 0,
        refinements: int = 0,
        anchors: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.ratio = whole_number("ratio", ratio, 2)
        self.channels = whole_number("channels", channels)
        self.k = whole_number("k", k, 2)
        self.dilations = as_dilations(dilations)
        self.num_fems = whole_number("num_fems", num_fems)
        self.multi_head_attention = multi_head_attention
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.mask = "none" if mask is None or mask_width is None else one_of("mask", mask, MASKS)
        self.mask_width = 0 if self.mask == "none" else whole_number("mask_width", mask_width)
        self.fem_channel_attention = fem_channel_attention
        self.upsampler_channel_attention = upsampler_channel_attention
        self.set_patch_size(patch_size)
        self.renormalize = renormalize
        self.layer_norm = layer_norm
        self.local_offsets = local_offsets
        self.local_frames = local_frames
        self.point_values = whole_number("point_values", point_values, 0)
        self.refinements = whole_number("refinements", refinements, 0)
        self.anchors = anchors
        for name in ("local_frames", "point_values", "refinements", "anchors"):
            if getattr(self, name) and not local_offsets:
                raise InputError(f"`{name}` needs `local_offsets`.")
        self._create_layers()

    @property
    def min_points(self) -> int:
        """The fewest rows that an input may have: the most neighbours that any layer reads."""
        attended = self.mask_width if self.mask == "nearest" and self.multi_head_attention else 0
        return max(self.k * max(self.dilations), attended)

    @property
    def widest_patch(self) -> int:
        """The patch that `upsample` cuts. A model that attends to its nearest points bears a larger one."""
        return self.patch_size * (2 if self._attends_locally() else 1)

    def set_patch_size(self, patch_size: int) -> None:
        self.patch_size = whole_number("patch_size", patch_size, self.min_points)

    def _create_layers(self) -> None:
        width = self.channels
        if self.local_offsets:
            self.embed = sublayer(self, layers.OffsetConv, EDGE_CHANNELS, width, name="embed")
        else:
            self.embed = sublayer(self, layers.GraphConv, 3, width, name="embed")
        shared = (
            "k",
            "dilations",
            "multi_head_attention",
            "num_heads",
            "key_dim",
            "renormalize",
            "layer_norm",
            "point_values",
        )
        settings = {name: getattr(self, name) for name in shared} | {
            "channel_attention": self.fem_channel_attention,
            "mask_width": self.mask_width if self.mask == "input" else None,
        }
        self.fems = [
            sublayer(self, layers.FEM, width, name=f"fem_{n}", **settings) for n in range(self.num_fems)
        ]
        fusion = layers.AdaptiveFusion(name="fusion", dtype=self.dtype_policy)
        self.fusion = built(fusion, [(None, None, width)] * self.num_fems)
        self.shuffle = sublayer(self, layers.NodeShuffle, width, self.ratio, name="shuffle")
        if self.upsampler_channel_attention:
            self.gate = sublayer(self, layers.ChannelAttention, width, name="gate")
        self.reconstruct = sublayer(self, layers.CoordinateReconstructor, width, name="reconstruct")
        hidden = self.reconstruct.hidden_units
        self.refiners = [
            sublayer(self, Refinement, hidden, name=f"refine_{n}") for n in range(self.refinements)
        ]
        if self.anchors:
            self.mode = dense(self, 1, width, use_bias=False, name="mode")
        self.built = True

    def call(
        self, points: Any, lengths: tf.Tensor | None = None, return_features: bool = False
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        anchored = tf.zeros((1, 1, 1)) if self.anchors else None
        if isinstance(points, Mapping):
            if not self.anchors:
                raise InputError('Only a model with `anchors` takes "anchored".')
            points, anchored = points["points"], tf.cast(points["anchored"], tf.float32)[:, None, None]
        points = fill_padding(as_cloud("points", points, 3), lengths)
        neighbours = knn(points, self.min_points, lengths=lengths)
        nearest = neighbours[..., : self.k]
        frames = local_frames(points, neighbours, self.k, self.local_frames) if self.local_offsets else None
        attended = self._attended(points, neighbours, lengths)

        maps = [self.embed(frames.edges(self.k)) if frames else self.embed(points, nearest)]
        if anchored is not None:
            maps[0] += self.mode(anchored)
        for fem in self.fems:
            maps.append(fem(maps[-1], neighbours, lengths=lengths, frames=frames, **attended))
        features = self.fusion(maps[1:], lengths=lengths)

        children = self.shuffle(features, nearest)
        if self.upsampler_channel_attention:
            child_lengths = None if lengths is None else self.ratio * tf.convert_to_tensor(lengths)
            children = self.gate(children, lengths=child_lengths)
        if frames:
            offsets = tf.cast(self._place(children, frames, neighbours, anchored), points.dtype)
            new = tf.reshape(points[:, :, None] + offsets, [size(points, 0), size(points, 1) * self.ratio, 3])
        else:
            new = tf.cast(self.reconstruct(children), points.dtype)
        return (new, features) if return_features else new

    def _place(
        self, children: tf.Tensor, frames: Frames, neighbours: tf.Tensor, anchored: tf.Tensor | None
    ) -> tf.Tensor:
        """Returns `(batch, points, ratio, 3)` offsets from the parents."""
        outputs, hidden = (
            tf.reshape(each, [size(neighbours, 0), size(neighbours, 1), self.ratio, each.shape[2]])
            for each in self.reconstruct(children, return_features=True)
        )
        free = 1.0 if anchored is None else 1 - anchored[..., None] * tf.one_hot(0, self.ratio)[:, None]
        for refiner in self.refiners:
            hidden, step = refiner(hidden, outputs * free, frames=frames, neighbours=neighbours)
            outputs += step
        return frames.write(outputs * free)

    def _attends_locally(self) -> bool:
        return bool(self.multi_head_attention and self.point_values) and self.mask == "nearest"

    def _attended(
        self, points: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None
    ) -> dict[str, tf.Tensor]:
        """Returns the argument that tells each FEM which points attend to which."""
        if self._attends_locally():
            return {"nearest": neighbours[..., : self.mask_width]}
        if self.multi_head_attention and self.mask == "nearest":
            return {"attention_mask": nearest_mask(points, neighbours[..., : self.mask_width])}
        if self.multi_head_attention and self.mask == "curve":
            return {"attention_mask": band_mask(curve_positions(points, lengths), self.mask_width)}
        return {}
