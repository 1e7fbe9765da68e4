from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from pcgat.layers.projection import Projection, leaky_relu
from pcgat.models.pyramid import GEOMETRY_CHANNELS, LEVELS, Pyramid, hilbert_order, squashed
from pcgat.models.scene_stages import Down, Up
from pcgat.scenes.classes import parse_classes
from pcgat.scenes.voxels import VOXEL_CHANNELS
from pcgat.settings import SceneNetworkSettings
from pointcore.backend import register
from pointcore.backend.private import BatchNormalization, local_value, sublayers
from pointcore.layers.base import dense, sublayer
from pointcore.messages.errors import InputError, whole_number
from pointcore.models.base import PresetModel
from pointcore.ops.neighbours import gather
from pointcore.ops.xla import materialised
from pointcore.settings.signatures import documents

USUAL = SceneNetworkSettings()
# Each level's width, in `channels`.
WIDTHS = (1, 2, 3, 4, 4)
PLANES = 16
# A step in height says more than one as long on the map.
HEIGHT_GAIN = 6.0
# A batch has few blocks, which differ much, so the statistics follow many batches.
MOMENTUM = 0.98


@register
@documents(SceneNetworkSettings)
class SceneSegmenter(PresetModel):
    """Gives each point of a scan a class. An encoder and decoder of `AGConv` and `EFFM`, not in the paper.

    The graph layers read a block of voxels at five resolutions, with z up. For each voxel they give a few
    planes, and a point's distances from its voxel's planes give its class. For whole scans:

        pcgat.predict("pcgat_airborne", "tile.laz").codes
        pcgat.train("runs/a", "labelled.laz", task="scenes", init="pcgat_airborne")

    Args:
        num_classes: Number of classes.
        classes: Each as "NAME:CODE+CODE", such as "vegetation:5+3+4". By default, the codes from 0.
        {settings}

    Call:
        inputs: A dict, with lengths in voxels. "voxels" is `(batch, block_size, 8 + attributes)`, as
            `pcgat.scenes.voxels` makes them. "points" is `(batch, points, 3 + attributes)`, offsets from
            their voxels. "owners" is `(batch, points)` int32, the rows of those.

    Returns:
        `(batch, points, num_classes)` logits.

    >>> model = SceneSegmenter(3, block_size=256, channels=4)
    >>> model(model.example_input()).shape
    TensorShape([1, 256, 3])
    """

    task = "scenes"
    label_arguments = ("num_classes", "classes")
    label_layers = ("logits",)
    data_arguments = ("voxel_size",)

    def __init__(
        self,
        num_classes: int,
        classes: Sequence[str] | None = None,
        *,
        voxel_size: float = 1.0,
        block_size: int = USUAL.block_size,
        channels: int = USUAL.channels,
        k: int = USUAL.k,
        attributes: Sequence[str] = USUAL.attributes,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})  # Half precision would lose the offsets.
        self.keep(SceneNetworkSettings, locals())
        self.num_classes = whole_number("num_classes", num_classes, 2)
        self.classes = tuple(map(str, classes or range(num_classes)))
        if len(parse_classes(self.classes)) != num_classes:
            raise InputError(f"`classes` has {len(self.classes)} entries, not {num_classes}.")
        self._create_layers()

    @property
    def class_names(self) -> list[str]:
        return [each.name for each in parse_classes(self.classes)]

    @property
    def class_codes(self) -> list[int]:
        """The code that an output gets for each class."""
        return [each.codes[0] for each in parse_classes(self.classes)]

    def call(self, inputs: Mapping[str, tf.Tensor], training: bool | None = None) -> tf.Tensor:
        if not isinstance(inputs, Mapping):
            raise InputError(
                "A SceneSegmenter takes a dict of voxels and points. Give scans to `pcgat.predict`."
            )
        return self.decode(self.encode(inputs["voxels"], training), inputs["points"], inputs["owners"])

    def encode(self, voxels: tf.Tensor, training: bool | None = False) -> tf.Tensor:
        """Returns each voxel's planes, as `(batch, block_size, any)` coefficients."""
        voxels = tf.ensure_shape(voxels, [None, self.block_size, VOXEL_CHANNELS + len(self.attributes)])
        order = hilbert_order(voxels)
        voxels = materialised(gather(voxels, order))
        pyramid = Pyramid(voxels[..., :3], self.k)
        counts, lengths, attributes = tf.split(voxels[..., 3:], [1, VOXEL_CHANNELS - 4, -1], axis=-1)
        given = tf.concat([counts, squashed(lengths), pyramid.geometry(), attributes], axis=-1)
        maps = [self.embed(self.standardise(materialised(given), training=training), training=training)]
        for stage in self.encoder:
            maps.append(stage(maps[-1], pyramid=pyramid, training=training))
        features = maps.pop()
        for stage in self.decoder:
            features = stage(features, maps.pop(), pyramid=pyramid, training=training)
        return self.planes(gather(features, tf.argsort(order)))

    def decode(self, planes: tf.Tensor, points: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
        """Returns the logits of points, from their own voxels' planes."""
        constant, *slopes = tf.split(gather(planes, owners), 4 + len(self.attributes), axis=-1)
        x, y, z, *attributes = tf.split(points, len(slopes), axis=-1)
        values = [x, y, HEIGHT_GAIN * z, *map(squashed, attributes)]
        distances = tf.add_n(
            [constant, *(slope * value for slope, value in zip(slopes, values, strict=True))]
        )
        return self.logits(leaky_relu(distances))

    def inherit_weights(self, parent: Any, without_head: bool = False) -> None:
        """A model may gain attributes. They come last in every weight, and have no effect at first."""
        if parent.attributes or not self.attributes or parent.channels != self.channels:
            super().inherit_weights(parent, without_head)
            return
        inherited = parent.weights_by_name()
        for name, weight in self.weights_by_name(without_head).items():
            values = local_value(weight) * (not name.endswith("kernel"))
            values[tuple(map(slice, inherited[name].shape))] = local_value(inherited[name])
            weight.assign(values)

    def example_input(self) -> dict[str, np.ndarray]:
        size, extras = self.block_size, len(self.attributes)
        voxels = np.random.default_rng(0).random((1, size, VOXEL_CHANNELS + extras), np.float32)
        voxels[..., :2] *= size**0.5
        points = np.zeros((1, size, 3 + extras), np.float32)
        return {"voxels": voxels, "points": points, "owners": np.arange(size, dtype=np.int32)[None]}

    def _create_layers(self) -> None:
        given = VOXEL_CHANNELS - 3 + len(self.attributes) + GEOMETRY_CHANNELS
        widths = [self.channels * each for each in (2, *WIDTHS)]
        self.standardise = sublayer(
            self, BatchNormalization, given, name="standardise", synchronized=tf.distribute.has_strategy()
        )
        self.embed = sublayer(self, Projection, given, widths[0], name="embed")
        self.encoder = [
            sublayer(self, Down, widths[n], n, widths[n + 1], name=f"down_{n}") for n in range(LEVELS)
        ]
        self.decoder = [
            sublayer(self, Up, widths[n + 2], n, widths[n + 1], name=f"up_{n}")
            for n in reversed(range(LEVELS - 1))
        ]
        self.planes = dense(self, self.channels, PLANES * (4 + len(self.attributes)), name="planes")
        self.logits = dense(self, PLANES, self.num_classes, name="logits")
        for layer in sublayers(self, True):
            if isinstance(layer, BatchNormalization):
                layer.momentum = MOMENTUM
        self.built = True
