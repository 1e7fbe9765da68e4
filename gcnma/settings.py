"""Every setting of the upsampling task. Importing this file alone must not import TensorFlow."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pointcore.messages.errors import InputError
from pointcore.settings.fields import Settings, setting
from pointcore.settings.files import FileSettings, ScanSettings
from pointcore.settings.training import TrainingSettings

MAX_RATIO = 100_000
LINE_PRESET = "gcnma_lines"
USUAL_PATCH_SIZE = 256
USUAL_ANCHORED_FRACTION = 0.2


@dataclass(frozen=True, kw_only=True)
class SizeSettings(Settings, command="train"):
    """Upsampling: the sizes that the network and its patches share."""

    ratio: int = setting(4, "Output points for each input point.", least=2, cached=True)
    patch_size: int | None = setting(
        None,
        f"Input points in a patch. By default {USUAL_PATCH_SIZE}, or fewer if an HDF5 file needs that.",
        least=2,
        cached=True,
    )

    @property
    def input_size(self) -> int:
        return self.patch_size or USUAL_PATCH_SIZE


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(SizeSettings, command="train"):
    """Upsampling: the network. The defaults are the paper's."""

    channels: int = setting(192, "Width of the features.", least=1)
    k: int = setting(20, "Neighbours of each graph convolution.", least=2)
    dilations: Sequence[int] = setting((1, 2), "Dilations of the graph branches in each FEM.", least=1)
    num_fems: int = setting(3, "Feature extraction modules (Table 1).", least=1)
    multi_head_attention: bool = setting(True, "Multi-head attention in each FEM (Table 4).")
    num_heads: int = setting(4, "Attention heads.", least=1)
    key_dim: int | None = setting(None, "Width of a head. By default they share the channels.", least=1)
    mask: str | None = setting(
        "curve",
        "The paper's band along a space-filling curve or the input's order, the nearest points, or no mask.",
        choices=("curve", "input", "nearest", "none"),
    )
    mask_width: int | None = setting(
        64, "The band's diagonals on each side, or the number of nearest points (Table 2)."
    )
    fem_channel_attention: bool = setting(True, "Channel attention in each FEM (Tables 3 and 4).")
    upsampler_channel_attention: bool = setting(True, "Channel attention in the upsampler (Tables 3 and 4).")
    child_channels: int | None = setting(
        None, "Departure: width of the new points' features. By default, `channels`.", least=1
    )
    renormalize: bool = setting(False, "Departure: masks before the softmax.")
    layer_norm: bool = setting(False, "Departure: layer normalisation in each FEM.")
    local_offsets: bool = setting(
        False, "Departure: reads offsets to the neighbours, and gives each new point as an offset."
    )
    local_frames: bool = setting(False, "Departure: takes those along each neighbourhood's principal axes.")
    point_values: int = setting(0, "Departure: points in space that each attention head passes on.")
    refinements: int = setting(0, "Departure: rounds in which the new points see each other, and move.")
    anchors: bool = setting(
        False, "Departure: the model also learns to fill in between points that are kept."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mask in (None, "none") or self.mask_width is None:
            vars(self).update(mask="none", mask_width=0)
        elif not self.mask_width:
            raise InputError('`mask_width` must be a whole number from 1, unless `mask` is "none".')
        if not self.dilations:
            raise InputError("`dilations` is empty.")
        for name in ("local_frames", "point_values", "refinements", "anchors"):
            if getattr(self, name) and not self.local_offsets:
                raise InputError(f"`{name}` needs `local_offsets`.")


@dataclass(frozen=True, kw_only=True)
class LossSettings(Settings, command="train"):
    """Upsampling: the loss. The defaults give the paper's Chamfer distance."""

    plane_weight: float = setting(0.0, "Departure: weight of the distance to the true tangent planes.")
    core: float = setting(1.0, "Departure: the inner share of each patch that is scored.", least=0.01, most=1)
    forward_weight: float = setting(1.0, "Departure: weight of the distances from the prediction.")
    tail_weight: float = setting(0.0, "Departure: weight of the worst holes and strays.")
    log_loss: bool = setting(False, "Departure: takes the logarithm of each patch's loss.")


@dataclass(frozen=True, kw_only=True)
class PatchSettings(SizeSettings, command="train"):
    """Upsampling: how patches are cut and augmented. The defaults are PU-GCN's, on which the paper builds.

    Attributes:
        normals: Adds the truth's normals as three more channels, where the source has a surface.
    """

    truth_ratio: int | None = setting(
        None,
        "True points for each input point. By default the ratio; more steadies the loss.",
        least=2,
        cached=True,
    )
    shape_points: Sequence[int] = setting(
        (2048,), "Densities to cut patches at, as input points over a whole shape.", least=1, cached=True
    )
    patches_per_shape: int = setting(50, "Patches cut from each shape at each density.", least=1, cached=True)
    generated_shapes: int = setting(
        0, "Generated solids and thin structures to add to the data.", cached=True
    )
    sensor_scenes: int = setting(
        0,
        "Scenes to build from the meshes, for simulated depth cameras and scanners to look at.",
        cached=True,
    )
    thinned_patches: int = setting(
        0,
        "Patches cut from each scan by removing points at random. With 0, it is sampled evenly.",
        cached=True,
    )
    open_fraction: float = setting(
        0.0, "Share of the samplings of a shape that have holes cut into them.", most=1, cached=True
    )
    scan_line_fraction: float = setting(0.0, "Share of inputs drawn from the truth along lines.", most=1)
    uneven_fraction: float = setting(
        1.0, "Share of inputs drawn from the truth at random. The rest are Poisson-disk samples.", most=1
    )
    uneven_spread: float = setting(
        0.3, "Width of the bell curve that weights that draw, as a share of the truth's rows.", least=0.001
    )
    noisy_fraction: float = setting(
        1.0, "Share of inputs that get Gaussian noise, clipped at 3 sigma.", most=1
    )
    noise: Sequence[float] = setting((0.01, 0.01), "Range of that sigma, in patch radii.")
    outlier_fraction: float = setting(
        0.0, "Share of inputs with a few points thrown off the surface.", most=1
    )
    anchored_fraction: float | None = setting(
        None,
        f"Share of inputs that are to be kept. By default {USUAL_ANCHORED_FRACTION} with --anchors.",
        most=1,
    )
    rotate: bool = setting(True, "Turns each patch to a random orientation.")
    scale: Sequence[float] = setting((0.8, 1.2), "Range of a random scale.")
    normals: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.shape_points:
            raise InputError("`shape_points` is empty.")
        for name in ("noise", "scale"):
            bounds = getattr(self, name)
            if len(bounds) != 2 or bounds[0] > bounds[1]:
                raise InputError(f"`{name}` must be a range of two numbers from 0, not {bounds}.")

    @property
    def truth_factor(self) -> int:
        return self.truth_ratio or self.ratio


@dataclass(frozen=True, kw_only=True)
class UpsamplingSettings(TrainingSettings, PatchSettings, LossSettings, NetworkSettings):
    """The keywords of `gcnma.train`."""


@dataclass(frozen=True, kw_only=True)
class LineNetworkSettings(Settings, command="train"):
    """Scan lines: the network."""

    hidden_units: int = setting(64, "Width of the features.", least=1)


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Settings, command="train"):
    """Scan lines: the simulated scans."""

    scenes: int = setting(48, "Scenes to build, each of which ten sensors scan.", least=2, cached=True)


@dataclass(frozen=True, kw_only=True)
class LineSettings(TrainingSettings, SceneSettings, LineNetworkSettings):
    """The keywords of `gcnma.train`, for `task="scan_lines"`."""


@dataclass(frozen=True, kw_only=True)
class LineModelSettings(Settings, command=("upsample", "evaluate")):
    """For scan lines."""

    line_model: str = setting(
        LINE_PRESET, "A preset or a run of --task=scan_lines, which judges points between them."
    )


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(LineModelSettings, command="evaluate"):
    """For an upsampler, on scans or on a test folder in PU-GCN's layout."""

    inputs: str | None = setting(None, "The inputs' folder. By default, the largest input_N.")
    ratio: int | None = setting(None, "Output points for each input point. By default, the model's.", least=2)


@dataclass(frozen=True, kw_only=True)
class DensifySettings(FileSettings, ScanSettings, LineModelSettings, command="upsample"):
    """How many points to add, and where.

    Attributes:
        jit_compile: Compiling takes seconds, and pays over many files. None compiles for a large job alone.
    """

    ratio: float | None = setting(
        None, "Output points for each input point: above 1, or 1 with --resample. By default, the model's."
    )
    points: int | None = setting(None, "Points to write in all, in place of --ratio.", least=1)
    spacing: float | None = setting(
        None, "Fills every surface to this spacing instead, in the unit of x (metres, for degrees)."
    )
    density: float | None = setting(None, "The same, as points to a square metre.")
    resample: bool = setting(False, "Replaces the measured points too, which removes noise.")
    normals: bool = setting(False, "Writes unit normals for all points, as nx, ny and nz.")
    sensor: Sequence[float] | None = setting(
        None,
        "Where the sensor stood, as x,y,z. By default the file's, or found from the rings.",
        least=-math.inf,
    )
    scan_lines: bool = setting(True, "Fills between scan lines, where a cloud has them.")
    classes: Collection[int] | None = setting(None, "Densifies only these LAS classes, such as 2,6.")
    max_distance: float | None = setting(
        None, "Farthest from a measured point, and the widest hole that --spacing fills. In the same unit."
    )
    jit_compile: bool | None = None

    def __post_init__(self) -> None:
        is_denoising = self.resample and self.ratio == 1
        if isinstance(self.ratio, int | float) and not (1 < self.ratio <= MAX_RATIO or is_denoising):
            raise InputError(
                f"`ratio` must be above 1, or 1 to resample, and within the limit of {MAX_RATIO:,}, "
                f"not {self.ratio}."
            )
        super().__post_init__()
        amounts = {"`ratio`": self.ratio, "a number of points": self.points}
        amounts |= {"`spacing`": self.spacing, "`density`": self.density}
        if len(given := [name for name, value in amounts.items() if value is not None]) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if self.points and self.tiles:
            raise InputError(
                "Tiles share their new points, so none has an exact number: give `ratio` instead."
            )
        for name in ("max_distance", "spacing", "density"):
            if getattr(self, name) == 0:
                raise InputError(f"`{name}` must be above 0.")
        if self.spacing == math.inf or self.density == math.inf:
            raise InputError("`spacing` and `density` must be finite.")
        if self.sensor is not None and (len(self.sensor) != 3 or not all(map(math.isfinite, self.sensor))):
            raise InputError(f"`sensor` must be three numbers, x, y and z, not {self.sensor}.")

    @property
    def fills(self) -> bool:
        """Whether it asks for a spacing, and not for a number of points."""
        return bool(self.spacing or self.density)
