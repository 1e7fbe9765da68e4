from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from gcnma import layers
from gcnma.coordinates import AbsoluteCoordinates, LocalOffsets
from gcnma.masks import band_mask, curve_positions, nearest_mask
from gcnma.settings import USUAL_PATCH_SIZE, NetworkSettings
from gcnma.upsampler import Upsampler
from pointcore.backend import built, register
from pointcore.layers.base import sublayer
from pointcore.messages.errors import InputError, whole_number
from pointcore.ops.neighbours import knn
from pointcore.ops.padding import fill_padding
from pointcore.ops.tensors import as_cloud
from pointcore.settings.signatures import documents

PAPER = NetworkSettings()


@register
@documents(NetworkSettings)
class GCNMA(Upsampler):
    """Upsamples patches of a point cloud. With no arguments, the network of the paper.

    Chen, Qiu, Zhang and Bai, "Graph Convolution Point Cloud Super-Resolution Network Based on Mixed
    Attention Mechanism", https://doi.org/10.3390/electronics12102196. For whole clouds, use `gcnma.upsample`.

    Args:
        {settings}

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

    def __init__(
        self,
        ratio: int = PAPER.ratio,
        *,
        channels: int = PAPER.channels,
        k: int = PAPER.k,
        dilations: Sequence[int] = PAPER.dilations,
        num_fems: int = PAPER.num_fems,
        multi_head_attention: bool = PAPER.multi_head_attention,
        num_heads: int = PAPER.num_heads,
        key_dim: int | None = PAPER.key_dim,
        mask: str | None = PAPER.mask,
        mask_width: int | None = PAPER.mask_width,
        fem_channel_attention: bool = PAPER.fem_channel_attention,
        upsampler_channel_attention: bool = PAPER.upsampler_channel_attention,
        patch_size: int = USUAL_PATCH_SIZE,
        renormalize: bool = PAPER.renormalize,
        layer_norm: bool = PAPER.layer_norm,
        local_offsets: bool = PAPER.local_offsets,
        local_frames: bool = PAPER.local_frames,
        point_values: int = PAPER.point_values,
        refinements: int = PAPER.refinements,
        anchors: bool = PAPER.anchors,
        child_channels: int | None = PAPER.child_channels,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.keep(NetworkSettings, locals())
        whole_number("patch_size", self.patch_size, self.min_points)
        self._create_layers()

    def call(
        self, points: Any, lengths: tf.Tensor | None = None, return_features: bool = False
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        """Figure 1."""
        points, anchored = self._unpack(points, lengths)
        neighbours = knn(points, self.min_points, lengths=lengths)
        coordinates = self._coordinates(self, points, neighbours, anchored)
        mask = self._mask(points, neighbours, lengths)

        maps = [coordinates.embed()]
        for fem in self.fems:
            maps.append(fem(maps[-1], neighbours, lengths=lengths, frames=coordinates.frames, **mask))
        features = self.fusion(maps[1:], lengths=lengths)

        children = self.shuffle(features, neighbours[..., : self.k])
        if self.upsampler_channel_attention:
            children = self.gate(
                children, lengths=None if lengths is None else tf.multiply(lengths, self.ratio)
            )
        new = coordinates.reconstruct(children)
        return (new, features) if return_features else new

    @property
    def min_points(self) -> int:
        """The fewest rows that an input may have: the most neighbours that any layer reads."""
        attended = self.mask_width if self.mask == "nearest" and self.multi_head_attention else 0
        return max(self.k * max(self.dilations), attended)

    @property
    def widest_patch(self) -> int:
        """A model that attends to its nearest points alone bears a larger patch than it was trained on.

        Beyond twice, what it pools over a patch is too unlike its training, and it does worse on noisy scans.
        """
        return self.patch_size * (2 if self._attends_locally() else 1)

    @property
    def _coordinates(self) -> Any:
        return LocalOffsets if self.local_offsets else AbsoluteCoordinates

    def _create_layers(self) -> None:
        width = self.channels
        self._coordinates.create_embedding(self)
        of_fem = {name: getattr(self, name) for name in layers.FEM.argument_names() if hasattr(self, name)}
        of_fem["channel_attention"] = self.fem_channel_attention
        of_fem["mask_width"] = self.mask_width if self.mask == "input" else None
        self.fems = [
            sublayer(self, layers.FEM, width, name=f"fem_{n}", **of_fem) for n in range(self.num_fems)
        ]
        fusion = layers.AdaptiveFusion(name="fusion", dtype=self.dtype_policy)
        self.fusion = built(fusion, [(None, None, width)] * self.num_fems)
        self.shuffle = sublayer(
            self, layers.NodeShuffle, width, self.ratio, self.child_channels, name="shuffle"
        )
        width = self.child_channels or width
        if self.upsampler_channel_attention:
            self.gate = sublayer(self, layers.ChannelAttention, width, name="gate")
        self.reconstruct = sublayer(self, layers.CoordinateReconstructor, width, name="reconstruct")
        self._coordinates.create_last_layers(self)
        self.built = True

    def _unpack(self, inputs: Any, lengths: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor | None]:
        if isinstance(inputs, Mapping) and not self.anchors:
            raise InputError('Only a model with `anchors` takes "anchored".')
        points, anchored = (
            (inputs["points"], inputs["anchored"]) if isinstance(inputs, Mapping) else (inputs, None)
        )
        return fill_padding(as_cloud("points", points, 3), lengths), anchored

    def _attends_locally(self) -> bool:
        return bool(self.multi_head_attention and self.point_values) and self.mask == "nearest"

    def _mask(
        self, points: tf.Tensor, neighbours: tf.Tensor, lengths: tf.Tensor | None
    ) -> dict[str, tf.Tensor]:
        """Returns the argument that tells each FEM which points attend to which."""
        if not self.multi_head_attention or self.mask in ("input", "none"):
            return {}
        if self.mask == "curve":
            return {"attention_mask": band_mask(curve_positions(points, lengths), self.mask_width)}
        nearest = neighbours[..., : self.mask_width]
        return (
            {"nearest": nearest}
            if self._attends_locally()
            else {"attention_mask": nearest_mask(points, nearest)}
        )
