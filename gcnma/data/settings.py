from dataclasses import dataclass

from pointcore.errors import InputError, whole_number, within

USUAL_PATCH_SIZE = 256


@dataclass(frozen=True)
class PatchSettings:
    """How patches are cut and augmented. The defaults are PU-GCN's, on which the paper builds.

    Attributes:
        ratio: Of the model to train.
        patch_size: Input points. None is 256, or fewer if an HDF5 file's truth needs that.
        truth_ratio: True points for each input point. None is `ratio`; more gives a steadier loss.
        normals: Adds the truth's normals as three more channels, where the source has a surface.
        shape_points: Densities to cut patches at, as input points over a whole shape.
        patches_per_shape: Patches cut from each shape at each density.
        generated_shapes: Generated solids and thin structures to train on beside the data's shapes.
        open_fraction: Share of the samplings of a shape that have holes cut into them.
        scan_line_fraction: Share of inputs drawn from the truth along parallel lines.
        uneven_fraction: Share drawn from it at random. The rest are Poisson-disk samples.
        uneven_spread: Width of the bell curve that weights such a draw, as a share of the truth's rows.
        noisy_fraction: Share of inputs that get Gaussian noise, clipped at 3σ.
        noise: Range of σ, in patch radii.
        outlier_fraction: Share of inputs in which a few points are thrown off the surface.
        anchored_fraction: Share marked "anchored", for a model with `anchors`. Inputs are then dicts.
        rotate: Turns each patch to a random orientation.
        scale: Range of a random scale.
    """

    ratio: int = 4
    patch_size: int | None = None
    truth_ratio: int | None = None
    normals: bool = False
    shape_points: tuple[int, ...] = (2048,)
    patches_per_shape: int = 50
    generated_shapes: int = 0
    open_fraction: float = 0.0
    scan_line_fraction: float = 0.0
    uneven_fraction: float = 1.0
    uneven_spread: float = 0.3
    noisy_fraction: float = 1.0
    noise: tuple[float, ...] = (0.01, 0.01)
    outlier_fraction: float = 0.0
    anchored_fraction: float = 0.0
    rotate: bool = True
    scale: tuple[float, ...] = (0.8, 1.2)

    def __post_init__(self) -> None:
        whole_number("ratio", self.ratio, 2)
        whole_number("patches_per_shape", self.patches_per_shape)
        for name in ("patch_size", "truth_ratio"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), 2)
        for count in self.shape_points or [None]:
            whole_number("shape_points", count)
        whole_number("generated_shapes", self.generated_shapes, 0)
        for kind in ("open", "scan_line", "uneven", "noisy", "outlier", "anchored"):
            within(f"{kind}_fraction", getattr(self, f"{kind}_fraction"), 0, 1)
        within("uneven_spread", self.uneven_spread, 0.001)
        for name in ("noise", "scale"):
            bounds = getattr(self, name)
            if len(bounds) != 2 or not 0 <= bounds[0] <= bounds[1]:
                raise InputError(f"`{name}` must be a range of two numbers from 0, not {bounds}.")

    @property
    def input_size(self) -> int:
        return self.patch_size or USUAL_PATCH_SIZE

    @property
    def truth_factor(self) -> int:
        return self.truth_ratio or self.ratio
